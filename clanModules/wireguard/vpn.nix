let
  interface = "mb-wireguard";
  port = 51820;
  overlay = host: "10.101.0.${toString host.index}";
in
{
  title = "WireGuard";
  description = "A full mesh of static WireGuard peers, in the kernel where it can be";
  packages = [
    "wireguard-tools"
    "wireguard-go"
  ];
  install.debian = [
    "wireguard-tools"
    "wireguard-go"
  ];
  binaries = [ "wg" ];
  kernel = {
    module = "wireguard";
    fallbackBinaries = [ "wireguard-go" ];
  };
  version = ''
    if [ -S /run/wireguard/${interface}.sock ]; then wireguard-go --version; else uname -sr; fi
  '';
  inherit interface;
  family = 4;
  startSeconds = 0.8;
  ports.udp = [ port ];

  settings.mtu = {
    default = 1420;
    description = "MTU of the tunnel";
  };

  hostKeys = {
    secret = [ "private.key" ];
    public = [ "public.key" ];
    script = ''
      wg genkey > "$out/private.key"
      wg pubkey < "$out/private.key" > "$out/public.key"
    '';
  };

  node =
    {
      self,
      peers,
      secret,
      settings,
      dirs,
    }:
    {
      files."peers.conf" = builtins.concatStringsSep "\n" (
        map (peer: ''
          [Peer]
          PublicKey = ${peer.public."public.key"}
          Endpoint = ${peer.address}:${toString port}
          AllowedIPs = ${overlay peer}/32
        '') peers
      );

      services = [
        {
          name = "wireguard";
          run = ''
            if ip link add ${interface} type wireguard 2>/dev/null; then exec sleep infinity; fi
            exec wireguard-go --foreground ${interface}
          '';
          post = ''
            # Not `wg show`, which deletes a socket that is bound but does not yet listen.
            listening() {
              ip link show type wireguard | grep -q ' ${interface}:' ||
                grep -q ' 00010000 .*/${interface}.sock$' /proc/net/unix
            }
            wait_for listening
            wg addconf ${interface} ${dirs.config}/peers.conf
            wg set ${interface} listen-port ${toString port} private-key ${secret "private.key"}
            ip address add ${overlay self}/24 dev ${interface}
            ip link set ${interface} mtu ${toString settings.mtu} up
          '';
          cleanup = ''
            ip link delete ${interface} 2>/dev/null || true
            rm -f /run/wireguard/${interface}.sock
          '';
        }
      ];

      direct = ''wg show ${interface} endpoints | grep -qF "$peer_address:"'';
    };
}
