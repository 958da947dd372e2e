# What the runner and its workloads look for on PATH, as attributes of stock, free nixpkgs.
import ../../lib/script-tools.nix
++ [
  "conntrack-tools"
  # With HTTP/3, as is nginx: they are the QUIC workload's client and server.
  "curl"
  "ethtool"
  "ffmpeg-headless"
  "iperf3"
  "iptables"
  "iputils"
  "kmod"
  "librist"
  "nftables"
  "nginx"
  "nix-serve"
  "openssl"
  "python3"
  "qperf"
]
