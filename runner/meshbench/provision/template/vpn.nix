# A VXLAN mesh, unencrypted, that works as it stands. Edit it into your VPN.
# docs/adding-a-vpn.md explains each field, and `meshbench doctor --vpn @name@` checks the result.
let
  interface = "@interface@";
  port = 4789;
  overlay = host: "10.110.0.${toString host.index}";
in
{
  title = "@name@";
  description = "A plain VXLAN mesh, without encryption";
  packages = [ "iproute2" ]; # attributes of nixpkgs
  install.debian = [ "iproute2" ];
  # Every program that the scripts run, beyond the usual tools. The daemon comes first.
  binaries = [
    "ip"
    "bridge"
  ];
  version = "ip -V";
  inherit interface;
  family = 4;
  ports.udp = [ port ];

  settings.mtu = {
    default = 1450;
    description = "MTU of the tunnel";
  };

  # hostKeys = {
  #   secret = [ "private.key" ];
  #   public = [ "public.key" ];
  #   script = ''
  #     example genkey > "$out/private.key"
  #     example pubkey < "$out/private.key" > "$out/public.key"
  #   '';
  # };

  # It may also ask for `hub`, `shared` and `secret`.
  node =
    {
      self,
      peers,
      settings,
      dirs,
    }:
    {
      files."peers" = builtins.concatStringsSep "" (map (peer: "${peer.address}\n") peers);

      services = [
        {
          name = "tunnel";
          # A fixed MAC address keeps the peers' ARP entries good across a restart.
          pre = ''
            ip link add ${interface} address "$(printf 02:00:00:00:00:%02x ${toString self.index})" \
              type vxlan id 1 local ${self.address} dstport ${toString port}
            while read -r peer; do
              bridge fdb append 00:00:00:00:00:00 dev ${interface} dst "$peer"
            done < ${dirs.config}/peers
          '';
          # A daemon goes here, in the foreground:
          # run = "exec example --config ${dirs.config}/example.conf --key ${secret "private.key"}";
          post = ''
            wait_for ip link show ${interface}
            ip address add ${overlay self}/24 dev ${interface}
            ip link set ${interface} mtu ${toString settings.mtu} up
          '';
          cleanup = "ip link delete ${interface} 2>/dev/null || true";
        }
      ];

      direct = ''bridge fdb show dev ${interface} | grep -qF "dst $peer_address "'';
    };
}
