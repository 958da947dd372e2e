# boot.sh ROOT FOLDER... -- COMMAND...: runs the command with ROOT as /, in namespaces of its own.
# It sees this machine's libraries and those folders, and its programs only under /machine.
set -eu
root=$1; shift
mount --bind "$root" "$root"
cd "$root"
share() { mkdir -p ".$2"; mount --bind -o ro "$1" ".$2"; }
share /usr /machine/usr
for folder in /lib /lib64 /usr/lib /usr/libexec /usr/share; do
  if [ -d $folder ]; then share $folder $folder; fi
done
while [ "$1" != -- ]; do share "$1" "$1"; shift; done
shift
share nix/store /nix/store
mount -t proc proc proc
mount -t sysfs sysfs sys
mount -t tmpfs -o mode=755 dev dev
mkdir dev/net
for device in 'null 1 3' 'zero 1 5' 'random 1 8' 'urandom 1 9' 'ptmx 5 2' 'net/tun 10 200'; do
  mknod -m 666 dev/${device%% *} c ${device#* }
done
mkdir dev/pts
mount -t devpts devpts dev/pts
ln -s /proc/self/fd dev/fd
for stream in 0:stdin 1:stdout 2:stderr; do ln -s fd/${stream%:*} dev/${stream#*:}; done
ip link set lo up
# Not chroot, inside which the kernel refuses user namespaces.
pivot_root . mnt
/machine/usr/bin/umount --lazy /mnt
cd /work
exec /machine/usr/bin/env -i "$@"
