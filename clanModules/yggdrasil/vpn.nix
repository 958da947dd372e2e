let
  interface = "mb-yggdrasil";
  port = 6443;
in
{
  title = "Yggdrasil";
  description = "Key-addressed IPv6 overlay, with every pair peered and multicast off";
  packages = [ "yggdrasil" ];
  install.debian = [ "yggdrasil" ];
  binaries = [
    "yggdrasil"
    "yggdrasilctl"
  ];
  version = "yggdrasil -version | grep 'Build version'";
  inherit interface;
  family = 6;
  startSeconds = 0.9;
  relays = true;
  ports.tcp = [ port ];
  # Only multicast makes a peering that it was not given.
  traversal = {
    connectSeconds = 20;
    directSeconds = 8;
  };

  settings = {
    mtu = {
      default = 65535;
      description = "MTU of the tunnel; Yggdrasil may lower it";
    };
    transport = {
      default = "tcp";
      choices = [
        "tcp"
        "tls"
      ];
      description = "What carries a peering";
    };
  };

  hostKeys = {
    secret = [ "keys.json" ];
    # The daemon logs it, so it must be known not to be a secret.
    public = [ "public.key" ];
    script = ''
      yggdrasil -genconf -json | grep -E '"(Private|Public)Key"' > "$out/keys.json"
      sed -nE 's/.*"PrivateKey": "[0-9a-f]{64}([0-9a-f]{64})".*/\1/p' "$out/keys.json" > "$out/public.key"
    '';
  };

  node =
    {
      self,
      peers,
      secret,
      settings,
      dirs,
      nat,
      relayed,
      endpoint,
    }:
    let
      uri = address: "${settings.transport}://${endpoint address (if nat then 443 else port)}";
      everyInterface = {
        Regex = ".*";
        Beacon = true;
        Listen = true;
      };
      earlierPeers = if relayed then 0 else self.index - 1;
      admin = "unix://${dirs.state}/admin.sock";
    in
    {
      files."yggdrasil.json" = builtins.toJSON {
        Listen = if self.reach == null then [ ] else [ (uri self.listen) ];
        Peers = map (peer: uri peer.reach) (builtins.filter (peer: peer.reach != null) peers);
        MulticastInterfaces = if self.sharesLan then [ everyInterface ] else [ ];
        AdminListen = admin;
        IfName = interface;
        IfMTU = settings.mtu;
      };

      services = [
        {
          name = "yggdrasil";
          # 0.4 cannot read its key from a file of its own, so it is spliced in here.
          pre = ''
            umask 077
            { echo '{'; cat ${secret "keys.json"}; tail -c +2 ${dirs.config}/yggdrasil.json; } \
              > ${dirs.state}/yggdrasil.conf
          '';
          run = "exec yggdrasil -useconffile ${dirs.state}/yggdrasil.conf";
          # A pair keeps the path of its first packet, so none may be sent before they are peered.
          post = ''
            wait_for ip link show ${interface}
            for try in $(seq 50); do
              peered=$(yggdrasilctl -endpoint=${admin} getPeers | grep -cE '[[:space:]]2[0-9a-f]{2}:' || true)
              [ "$peered" -lt ${toString earlierPeers} ] || break
              sleep 0.05
            done
          '';
          cleanup = "rm -f ${dirs.state}/admin.sock";
        }
      ];

      direct = ''yggdrasilctl -endpoint=${admin} getPeers | grep -qF "$peer_overlay"'';
    };
}
