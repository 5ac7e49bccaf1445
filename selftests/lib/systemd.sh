# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# Boots the real systemd in a guest, as the first process of namespaces of its own. Each such
# boot has its own boot ID, and the guest's kernel and files outlast it. Never use it on a host.

# systemd_run COMMAND...: run it inside the boot.
systemd_run()
{
	nsenter --target "$systemd_pid" --mount --pid --cgroup --wd="$PWD" "$@"
}

systemd_is_up()
{
	systemd_pid=$(pgrep -P "$systemd_parent" -x systemd) &&
		systemd_run systemctl -q is-active basic.target 2>/dev/null
}

# systemd_boot: returns once basic.target is reached, with the boot's ID in $boot_id.
systemd_boot()
{
	[ -e /run/vm/job ] || { echo 'systemd_boot: this is not a guest' >&2; return 1; }
	# Units that are enabled on the host have no business in a test.
	mountpoint -q /etc/systemd/system || mount -t tmpfs tmpfs /etc/systemd/system || return
	cat /proc/sys/kernel/random/uuid >/tmp/boot_id
	boot_id=$(tr -d - </tmp/boot_id)
	mkdir "/sys/fs/cgroup/$boot_id" || return
	# shellcheck disable=SC2016 # The inner shells expand it.
	sh -c 'echo $$ >"/sys/fs/cgroup/$1/cgroup.procs" && shift && exec "$@"' sh "$boot_id" \
		unshare --pid --fork --mount-proc --cgroup --uts sh -ec '
			mount --bind /tmp/boot_id /proc/sys/kernel/random/boot_id
			cd "$KTEXT_TOP"
			mount -t tmpfs tmpfs /run
			mount -t tmpfs tmpfs /tmp
			# Those two hide a checkout that lies in one of them.
			mkdir -p "$KTEXT_TOP"
			mount --no-canonicalize --rbind . "$KTEXT_TOP"
			umount /sys/fs/cgroup
			mount -t cgroup2 cgroup2 /sys/fs/cgroup
			exec env -i container=other /lib/systemd/systemd --unit=basic.target \
				--log-target=journal --show-status=no' </dev/null >/dev/null 2>&1 &
	systemd_parent=$!
	until systemd_is_up; do
		kill -0 $systemd_parent || return
		sleep 0.5
	done
}

systemd_shut_down()
{
	systemd_run systemctl --no-block poweroff
	wait "$systemd_parent" || true
}

# As a crash would: no process gets to write anything more.
systemd_crash()
{
	echo 1 >"/sys/fs/cgroup/$boot_id/cgroup.kill"
	wait "$systemd_parent" || true
}
