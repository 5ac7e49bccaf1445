# SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause)
---
name: ktext
protocol: genetlink-legacy
uapi-header: linux/ktext.h
version: 2
doc: >-
  The history of changes to kernel text. Every command needs CAP_SYS_ADMIN in
  the initial namespaces, which the admin-perm flag cannot express. Times are
  nanoseconds on CLOCK_MONOTONIC. Documentation/netlink.rst has the protocol.

definitions:
  -
    name: reply-max
    type: const
    value: 65536
    doc: No reply is longer than this.
  -
    name: missed-tasks-ns
    type: const
    value: 10000000000
    doc: For how long a record of too many tasks holds.
  -
    name: missed-attachment-ns
    type: const
    value: 4000000000
    doc: How far a missed attachment may lie from the record of it.
  -
    name: unprivileged-max
    type: const
    value: 1024
    doc: How many programs that were loaded without privilege are listed.
  -
    name: region-lane
    type: const
    value: 48
    doc: The flags of a region that say which ring has its records.
  -
    name: object-vmlinux
    type: const
    value: 1
    doc: The object that vmlinux is. Each load of a module is another.
  -
    name: record-type
    type: enum
    name-prefix: ktext-record-
    value-start: 1
    entries:
      -
        name: begin
        doc: What is known of an operation before its first write.
      -
        name: end
        doc: All of the operation again, with its cost.
      -
        name: changes
        doc: Writes of one operation, in order.
      -
        name: birth
        doc: A region, and the bytes that its mapping holds from now on.
      -
        name: name
        doc: A better name and range for a region, for its whole life.
      -
        name: death
        doc: A region, and the last bytes of its mapping.
      -
        name: table
        doc: Table entries, which add to their object's others.
      -
        name: missed
        doc: Events happened that the module could not record.
      -
        name: attach
        doc: An attachment. A second one gives it a better handler, or tells of a transition.
      -
        name: detach
        doc: All of the attachment again, with its end.
      -
        name: repeat
        doc: A region that lives, with its flags as they now are.
  -
    name: cause
    type: enum
    doc: The mechanism that wrote.
    entries:
      - unknown
      - static-key
      - static-call
      - ftrace
      - kprobe
      - bpf
      - module
      - livepatch
      - alternative
  -
    name: action
    type: enum
    entries: [update, enable, disable, retarget, create, destroy]
  -
    name: via
    type: enum
    doc: What used the mechanism, if something else did.
    entries: [none, tracepoint, kprobe, bpf, livepatch, module, ktext]
  -
    name: cpus-flags
    type: flags
    name-prefix: ktext-cpus-
    entries:
      -
        name: isolated
        doc: Outside the scheduler's domains.
      -
        name: nohz-full
        doc: Runs without the tick.
  -
    name: record-flags
    type: flags
    name-prefix: ktext-record-f-
    entries:
      -
        name: filter
        doc: The record is from the ring of filters.
  -
    name: change-flags
    type: flags
    name-prefix: ktext-change-
    entries:
      -
        name: dormant
        doc: The memory was not executable yet. A later birth has the result.
      -
        name: old-filler
        doc: The old side repeats four bytes.
      -
        name: new-filler
        doc: The new side repeats four bytes.
      -
        name: repeat
        doc: It has the bytes of the last change of its length.
  -
    name: region-kind
    type: enum
    name-prefix: ktext-region-
    entries: [other, vmlinux, module, bpf, ftrace, kprobe]
  -
    name: region-flags
    type: flags
    name-prefix: ktext-region-
    entries:
      -
        name: container
        doc: It only holds other regions.
      -
        name: carved
        doc: Its mapping is part of a container's, and int3 outside its life.
      -
        name: init
        doc: A module's init text.
      -
        name: untracked
        doc: >-
          While it lives, its range may hold code that has no region. If its
          kind is other, that includes mappings.
      -
        name: filter
        doc: Code that any user can make. Its records are in the ring of filters.
      -
        name: program
        doc: With filter, it is for eBPF that was loaded without privilege.
  -
    name: missed
    type: enum
    name-prefix: ktext-missed-
    entries:
      -
        name: anything
        doc: Take a value that is not known for this one.
      -
        name: regions
        doc: Code has begun to go without regions. No change is missing.
      -
        name: tasks
        doc: >-
          For ten seconds, operations may be split or lack their subjects. No
          change is missing.
      -
        name: attachment
        doc: Within four seconds of now there was an attachment that no record has.
  -
    name: subject-kind
    type: enum
    name-prefix: ktext-subject-
    entries:
      - unknown
      - key
      - message
      - call
      - tracepoint
      - callback
      - place
      - program
      - filter
      - some-filter
      - livepatch
      - module
      - code
      - upkeep
  -
    name: attachment-kind
    type: enum
    name-prefix: ktext-attachment-
    entries:
      - ftrace
      - kprobe
      - kretprobe
      - fprobe
      - fentry
      - fexit
      - fmod-ret
      - lsm
      - freplace
      - livepatch
      - tracepoint
      - damage
      - fsession
      - bpf
      - link
      - xdp
      - tc
      - netkit
      - netfilter
      - netns
      - sockmap
      - cgroup
      - struct-ops
      - uprobe
      - perf-event
      - iter
  -
    name: attachment-flags
    type: flags
    name-prefix: ktext-attached-
    entries:
      -
        name: own
        doc: One of ktext's own taps.
      -
        name: everywhere
        doc: It is on every function but those at its addresses.
      -
        name: came-unseen
        doc: No hook saw it come, so its start is only a bound.
      -
        name: went-unseen
        doc: No hook saw it go, so its end is only a bound.
      -
        name: unprivileged
        doc: A program that was loaded without privilege. It is in lists, and in no record.
  -
    name: table
    type: enum
    entries:
      -
        name: symbols
        doc: Text and data entries.
      -
        name: layout
        doc: Build-id and section entries.
      -
        name: sites
        doc: Jump, call, trampoline and label entries.
  -
    name: entry-type
    type: enum
    doc: Jump, call and trampoline are a struct site, the others a struct name.
    name-prefix: ktext-entry-
    value-start: 1
    entries: [text, data, section, build-id, label, jump, call, trampoline, fact, memory]
  -
    name: site-flags
    type: flags
    name-prefix: ktext-site-
    entries:
      -
        name: init
        doc: In init text, so not kept up.
      -
        name: tail
        doc: A tail call.
      -
        name: branch
        doc: It jumps while the key is off.
      -
        name: enabled
        doc: The key is on.
      -
        name: default
        doc: The key was built as on.
  -
    name: cpus
    type: struct
    doc: A run of CPUs, each of which took this many cross-calls.
    members:
      -
        name: first
        type: u32
      -
        name: count
        type: u16
      -
        name: flags
        type: u16
        enum: cpus-flags
      -
        name: hits
        type: u32
  -
    name: record-info
    type: struct
    doc: What every record starts with.
    members:
      -
        name: time
        type: u64
        doc: Never less than that of the record before.
      -
        name: op
        type: u64
        doc: From 1, or 0 if the record belongs to no operation.
      -
        name: type
        type: u32
        enum: record-type
      -
        name: flags
        type: u32
        doc: A set of record-flags.
  -
    name: span
    type: struct
    doc: What a record's changes come to.
    members:
      -
        name: since
        type: u64
        doc: The time of the first change. The record has that of the last.
      -
        name: first
        type: u64
        display-hint: hex
      -
        name: last
        type: u64
        display-hint: hex
      -
        name: count
        type: u32
  -
    name: op-info
    type: struct
    doc: The numbers of an operation. Its cost is filled in only in an end record.
    members:
      -
        name: time
        type: u64
        doc: Its start.
      -
        name: duration
        type: u64
      -
        name: request
        type: u64
        doc: Shared by the operations of one system call.
      -
        name: log-offset
        type: s64
        doc: From time to the same moment on local_clock().
      -
        name: wall-offset
        type: s64
        doc: From time to CLOCK_REALTIME as that stood then.
      -
        name: key
        type: u64
        display-hint: hex
        doc: The address of the static key, or of the static call's key.
      -
        name: cross-calls
        type: u64
      -
        name: tlb-flushes
        type: u64
        doc: Summed over the CPUs that were sent one. All ones if unknown.
      -
        name: sites
        type: u32
      -
        name: sync-rounds
        type: u32
      -
        name: cause
        type: u32
        enum: cause
      -
        name: action
        type: u32
        enum: action
      -
        name: via
        type: u32
        enum: via
      -
        name: subject-kind
        type: u32
        enum: subject-kind
      -
        name: pid
        type: u32
      -
        name: tid
        type: u32
      -
        name: parent-pid
        type: u32
      -
        name: asker-pid
        type: u32
      -
        name: cpu
        type: u32
  -
    name: entry
    type: struct
    doc: How each table entry starts. Its size leads to the next.
    members:
      -
        name: size
        type: u16
      -
        name: type
        type: u8
        enum: entry-type
      -
        name: flags
        type: u8
  -
    name: name
    type: struct
    doc: A table entry, followed by a string.
    members:
      -
        name: entry
        type: binary
        len: 4
      -
        name: len
        type: u32
      -
        name: addr
        type: u64
        display-hint: hex
  -
    name: site
    type: struct
    doc: A table entry. The flags of its struct entry are site-flags.
    members:
      -
        name: entry
        type: binary
        len: 4
      -
        name: len
        type: u16
      -
        name: count
        type: u16
      -
        name: addr
        type: u64
        display-hint: hex
      -
        name: key
        type: u64
        display-hint: hex
      -
        name: target
        type: u64
        display-hint: hex
      -
        name: bytes
        type: binary
        len: 8

attribute-sets:
  -
    name: ktext
    name-prefix: ktext-a-
    attributes:
      -
        name: instance
        type: u64
        doc: Random for each load of the module.
      -
        name: seq
        type: u64
        doc: The number of a record.
      -
        name: head
        type: u64
        doc: The number that the next record will get.
      -
        name: lost
        type: u64
        doc: Records that were asked for and are overwritten.
      -
        name: cursor
        type: u64
        doc: Where to go on from.
      -
        name: addr
        type: u64
        display-hint: hex
      -
        name: size
        type: u32
      -
        name: data
        type: binary
      -
        name: object
        type: u64
      -
        name: table
        type: u32
        enum: table
      -
        name: record
        type: nest
        nested-attributes: record
        multi-attr: true
      -
        name: region
        type: nest
        nested-attributes: region
        multi-attr: true
      -
        name: closing
        type: flag
        doc: The module is unloading.
      -
        name: time
        type: u64
        doc: Now.
      -
        name: load-time
        type: u64
        doc: When the history began.
      -
        name: ring-size
        type: u64
        doc: Bytes.
      -
        name: ring-used
        type: u64
        doc: Bytes.
      -
        name: images-size
        type: u64
        doc: Bytes.
      -
        name: images-used
        type: u64
        doc: Bytes.
      -
        name: regions-limit
        type: u32
      -
        name: regions-used
        type: u32
      -
        name: missed
        type: u64
        doc: The sum of all missed records.
      -
        name: blind
        type: flag
        doc: ftrace has shut itself down, hooks included.
      -
        name: hook
        type: nest
        nested-attributes: hook
        multi-attr: true
      -
        name: trampoline
        type: nest
        nested-attributes: trampoline
        multi-attr: true
      -
        name: arch
        type: string
        doc: The CPU's architecture.
      -
        name: page-size
        type: u32
        doc: In bytes.
      -
        name: attachment
        type: nest
        nested-attributes: attachment
        multi-attr: true
      -
        name: unused
        type: unused
      -
        name: cpus
        type: binary
        doc: An array of struct cpus, for those that are online. Their hits are 0.
      -
        name: untracked
        type: u32
        doc: Pieces of live code that have no region.
      -
        name: wall-time
        type: u64
        doc: The moment of time, on CLOCK_REALTIME.
      -
        name: log-time
        type: u64
        doc: The same on local_clock(), which stamps the kernel's log.
      -
        name: load-wall-time
        type: u64
        doc: The moment of load-time, on CLOCK_REALTIME as that stood then.
      -
        name: skipped
        type: u64
        multi-attr: true
        doc: Among the records, so many of filters that are overwritten.
      -
        name: skipped-programs
        type: u64
        multi-attr: true
        doc: The same, if some may be of programs that were loaded without privilege.
      -
        name: filters-size
        type: u64
        doc: The bytes that the ring of filters may grow to.
      -
        name: filters-used
        type: u64
      -
        name: filters-overwritten
        type: u64
        doc: How many records of that ring are overwritten.
  -
    name: hook
    name-prefix: ktext-a-hook-
    attributes:
      -
        name: name
        type: string
        doc: The kernel function.
      -
        name: purpose
        type: string
        doc: What is not known without it.
      -
        name: active
        type: flag
        doc: Its absence means reduced coverage.
  -
    name: trampoline
    name-prefix: ktext-a-trampoline-
    attributes:
      -
        name: name
        type: string
      -
        name: addr
        type: u64
        display-hint: hex
      -
        name: size
        type: u32
  -
    name: record
    name-prefix: ktext-a-record-
    attributes:
      -
        name: info
        type: binary
        struct: record-info
      -
        name: op
        type: nest
        nested-attributes: op
      -
        name: span
        type: binary
        struct: span
      -
        name: changes
        type: binary
        doc: Packed as linux/ktext_changes.h describes.
      -
        name: region
        type: nest
        nested-attributes: region
      -
        name: image
        type: u64
        doc: A cursor for the image command.
      -
        name: image-size
        type: u32
      -
        name: fill-word
        type: u32
        doc: In place of image, the value of every word of the mapping.
      -
        name: object
        type: u64
      -
        name: count
        type: u64
      -
        name: what
        type: u32
        enum: missed
      -
        name: attachment
        type: nest
        nested-attributes: attachment
  -
    name: op
    name-prefix: ktext-a-op-
    attributes:
      -
        name: info
        type: binary
        struct: op-info
      -
        name: subject
        type: string
        doc: As it is shown. That is a name, or a name and a function with an at sign between.
      -
        name: name
        type: string
        doc: Of a program or a livepatch that is attached to a function.
      -
        name: function
        type: string
        doc: That function.
      -
        name: detail
        type: string
        doc: For a kprobe, slot, detour, optimised or unoptimised. For TLB flushes alone, sent.
      -
        name: owner
        type: string
        doc: The BPF program or the module that it was for.
      -
        name: old-target
        type: string
      -
        name: new-target
        type: string
      -
        name: comm
        type: string
      -
        name: parent-comm
        type: string
      -
        name: asker-comm
        type: string
      -
        name: cgroup
        type: string
        doc: Its path in the v2 hierarchy.
      -
        name: work
        type: string
        doc: A kernel worker's work function.
      -
        name: stack
        type: binary
        sub-type: u64
        doc: Return addresses, innermost first.
      -
        name: cpus
        type: binary
        doc: An array of struct cpus. This and the next are in end records alone.
      -
        name: flushed-cpus
        type: binary
        doc: An array of struct cpus. Absent if there were no flushes.
  -
    name: region
    name-prefix: ktext-a-region-
    attributes:
      -
        name: id
        type: u64
      -
        name: kind
        type: u32
        enum: region-kind
      -
        name: flags
        type: u32
        enum: region-flags
      -
        name: addr
        type: u64
        display-hint: hex
      -
        name: size
        type: u32
      -
        name: map-addr
        type: u64
        display-hint: hex
        doc: The executable pages that come and go with it, if it has any.
      -
        name: map-size
        type: u32
      -
        name: name
        type: string
      -
        name: object
        type: u64
        doc: Whose tables describe it.
      -
        name: origin
        type: u64
        display-hint: hex
        doc: The address that a kprobe slot serves.
      -
        name: born
        type: u64
        doc: Absent if it is older than the history.
  -
    name: attachment
    name-prefix: ktext-a-attachment-
    attributes:
      -
        name: id
        type: u64
      -
        name: kind
        type: u32
        enum: attachment-kind
      -
        name: flags
        type: u32
        enum: attachment-flags
      -
        name: target
        type: string
        doc: For many functions, their common start and an asterisk.
      -
        name: handler
        type: string
      -
        name: module
        type: string
        doc: The handler's.
      -
        name: since
        type: u64
        doc: Absent if it is older than the history.
      -
        name: until
        type: u64
      -
        name: op
        type: u64
        doc: The operation that put it in place, if that patched anything.
      -
        name: pid
        type: u32
      -
        name: comm
        type: string
      -
        name: count
        type: u32
        doc: Of all its addresses, which may fill several nests.
      -
        name: first
        type: u32
        doc: The index of the first address in this nest.
      -
        name: addrs
        type: binary
        sub-type: u64
        doc: Addresses of patched instructions, rising.
      -
        name: function
        type: u64
        display-hint: hex
        doc: The handler's address, unless that is a BPF program.
      -
        name: program
        type: u64
        doc: The kernel's id of that program.
      -
        name: settled
        type: u64
        doc: A livepatch is in transition before this time, which is all ones until it is known.
      -
        name: leaving
        type: u64
        doc: It is in transition again from this time on.

operations:
  list:
    -
      name: status
      doc: The state of the module. The seq is that of the oldest record held.
      attribute-set: ktext
      do:
        request:
          attributes: [instance]
        reply:
          attributes:
            - instance
            - seq
            - head
            - time
            - load-time
            - ring-size
            - ring-used
            - filters-size
            - filters-used
            - filters-overwritten
            - images-size
            - images-used
            - regions-limit
            - regions-used
            - missed
            - blind
            - hook
            - trampoline
            - arch
            - page-size
            - cpus
            - untracked
            - wall-time
            - log-time
            - load-wall-time
    -
      name: read
      doc: Records from seq on, as many as fit in one reply.
      attribute-set: ktext
      do:
        request:
          attributes: [instance, seq]
        reply:
          attributes: [instance, seq, lost, record, skipped, skipped-programs, cursor, head]
    -
      name: image
      doc: Bytes of an image. Fails with ESTALE once they are overwritten.
      attribute-set: ktext
      do:
        request:
          attributes: [instance, cursor, size]
        reply:
          attributes: [instance, data]
    -
      name: regions
      doc: The regions that are alive, by address, outer before inner.
      attribute-set: ktext
      do:
        request:
          attributes: [instance, cursor]
        reply:
          attributes: [instance, region, head, cursor]
    -
      name: text
      doc: The start of the first executable stretch in a range, as of head.
      attribute-set: ktext
      do:
        request:
          attributes: [instance, addr, size]
        reply:
          attributes: [instance, addr, data, head]
    -
      name: table
      doc: >-
        Whole entries of a table. Fails with ENOENT if the object is not loaded.
      attribute-set: ktext
      do:
        request:
          attributes: [instance, object, table, cursor]
        reply:
          attributes: [instance, data, head, cursor]
    -
      name: announce
      doc: Send the perf events of the module's trampolines again.
      attribute-set: ktext
      do:
        request:
          attributes: [instance]
        reply:
          attributes: [instance]
    -
      name: more
      doc: There are new records, or the module is unloading.
      attribute-set: ktext
      event:
        attributes: [instance, head, closing]
      mcgrp: more
    -
      name: attachments
      doc: The attachments that are in place, by id.
      attribute-set: ktext
      do:
        request:
          attributes: [instance, cursor]
        reply:
          attributes: [instance, attachment, head, cursor]

mcast-groups:
  list:
    -
      name: more
