# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Turn the runner's options into QEMU's command line, in the array qemu.

# A nested /dev/kvm may open and still not run a kernel, so boot one to find out.
machine_probe_kvm()
{
	timeout --foreground 4 "${qemu[@]:0:3}" -nodefaults -display none -no-reboot \
		-accel kvm -cpu host -m 512M -smp 2 -kernel "$kernel_dir/vmlinuz" \
		-append "console=$serial quiet panic=-1" -serial file:console &>log </dev/null || true
	if grep -qs 'Unable to mount root' console; then
		touch works
	fi
}

# Two of the kernels are 6.12 with a mitigation that changes how text is patched.
machine_choose_mitigations()
{
	case $kernel in
	calldepth)
		append=" spectre_v2=retpoline retbleed=stuff,force$append" ;;
	its)
		# The kernel makes these thunks only for an Intel CPU, and not beside retpolines.
		cpu_flags=,vendor=GenuineIntel,+spec-ctrl,x-force-features=on emulate=1
		append=" spectre_v2=ibrs indirect_target_selection=force$append" ;;
	esac
}

machine_choose_accelerator()
{
	local probe cpu_flags=''

	machine_choose_mitigations
	if [[ -z $emulate && $arch == "$HOST_ARCH" && -w /dev/kvm ]]; then
		probe=kvm/$(</proc/sys/kernel/random/boot_id)
		cached "$probe" machine_probe_kvm
		if [[ -e $CACHE/$probe/works ]]; then
			qemu+=(-accel kvm -cpu host)
			cold=1
			return
		fi
	fi
	# With a thread for each CPU, QEMU can go on running an int3 that is gone.
	qemu+=(-accel "tcg,thread=$threads")
	qemu+=(-cpu "$emulated_cpu$cpu_flags")
	# It translates a library anew at each address.
	append=" norandmaps$append"
	[[ -z $icount ]] || qemu+=(-icount "shift=0,sleep=off")
}

machine_amd64()
{
	# The default machine routes interrupts by an ACPI loop that takes KASAN two minutes.
	# vmgenid makes a resumed kernel reseed its random numbers.
	qemu=(qemu-system-x86_64 -machine "q35,sata=off,smbus=off" -device vmgenid)
	# QEMU runs "rep movsb" a byte at a time.
	emulated_cpu=max,la57=off,erms=off,fsrm=off
	serial=ttyS0 append=" no_timer_check$append"
}

# Between them, the kernels meet a CPU with signed pointers and 52-bit tables, and one without.
machine_arm64()
{
	qemu=(qemu-system-aarch64 -machine "virt,gic-version=3")
	emulated_cpu=max,pauth-impdef=on,sve=off,sme=off
	[[ $kernel != arm64 ]] || emulated_cpu=cortex-a72
	# Nothing would reseed the random numbers of a resumed kernel.
	serial=ttyAMA0 cold=1
}

# The hardware: all that a saved boot depends on.
machine_describe()
{
	local name serial emulated_cpu

	"machine_$arch"
	qemu+=(-nodefaults -display none -no-reboot -smp "$cpus" -m "$memory")
	machine_choose_accelerator
	append="console=$serial loglevel=5 panic=-1 oops=panic printk.time=1$append"
	qemu+=(-kernel "$kernel_dir/vmlinuz" -append "cryptomgr.notests $append"
		-serial chardev:console -device "virtio-serial-pci,max_ports=5")
	for name in root share work; do
		qemu+=(-device "virtio-9p-pci,fsdev=$name,mount_tag=$name")
	done
	for name in stdout stderr status; do
		qemu+=(-device "virtserialport,chardev=$name,name=$name")
	done
	[[ -z $tty ]] || qemu+=(-chardev "stdio,id=tty,signal=off" -device "virtconsole,chardev=tty")
	[[ -z $disk ]] || qemu+=(-drive "file=${disk//,/,,},format=raw,if=virtio")
	qemu+=("${extra[@]}")
}

machine_export()
{
	qemu+=(-fsdev "local,security_model=none,multidevs=remap,id=$1,path=${2//,/,,}${3-}")
}

# The host's ends of the devices, which differ from one job to the next.
machine_connect()
{
	local name

	machine_export root / ,readonly=on
	machine_export share "$share"
	machine_export work "$work" ,readonly=on
	qemu+=(-chardev "file,id=console,append=on,path=${console//,/,,}")
	for name in stdout stderr status; do
		qemu+=(-chardev "file,id=$name,path=${work//,/,,}/$name")
	done
	[[ -z $dump ]] || qemu+=(-no-shutdown -qmp "unix:${work//,/,,}/qmp,server=on,wait=off")
}

machine_initramfs()
{
	cat "$kernel_dir/initramfs.cpio" ${initramfs:+"$initramfs"}
	echo init | cpio --quiet -D "$here" -o -H newc -R 0:0
}

machine_boot_afresh()
{
	machine_initramfs >"$work/initramfs"
	qemu+=(-initrd "$work/initramfs")
}

# An emulated boot takes 10 to 20 s, and resuming a saved one takes 1 s.
machine_can_resume()
{
	[[ -z $cold$icount$tty$disk$initramfs${extra[*]} ]] &&
		grep -qx CONFIG_VMGENID=y "$kernel_dir/config"
}

machine_save()
{
	local name

	machine_initramfs >initramfs
	for name in root share work; do
		machine_export "$name" "$PWD" ,readonly=on
	done
	for name in stdout stderr status; do
		qemu+=(-chardev "null,id=$name")
	done
	{
		until [[ -e ended ]] || grep -qs '^init: waiting for a job' console; do
			sleep 0.1
		done
		printf '%s\n' 'migrate_set_parameter max-bandwidth 10G' 'migrate "exec:cat >state"' \
			'info migrate' quit 2>/dev/null || true
	} | {
		timeout --foreground 600 "${qemu[@]}" -initrd initramfs -monitor stdio \
			-chardev file,id=console,path=console &>monitor || true
		touch ended
	}
	if ! grep -qi 'status:.*completed' monitor; then
		tail -n 30 monitor console || true
		die "lost the guest while it booted; the console log is $PWD/console"
	fi
}

machine_resume()
{
	local entry

	entry=$({ echo "${qemu[@]}"; "${qemu[0]}" --version; cat "$here/init"; } | sha1sum)
	entry=kernels/${kernel_dir##*/}/boots/${entry%% *}
	cached "$entry" machine_save
	cat "$CACHE/$entry/console" >"$console"
	qemu+=(-initrd "$CACHE/$entry/initramfs" -incoming "exec:cat $(quote "$CACHE/$entry/state")")
}
