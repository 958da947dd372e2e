let
  interface = "mb-fastd";
  port = 10000;
  overlay = host: "10.108.0.${toString host.index}";
in
{
  title = "fastd";
  description = "Small UDP tunnel daemon in TAP mode, with every pair of hosts peered";
  packages = [ "fastd" ];
  install.debian = [ "fastd" ];
  binaries = [ "fastd" ];
  version = "fastd --version";
  inherit interface;
  family = 4;
  ports.udp = [ port ];
  # It makes no attempt at a path that it was not given, and repeats a handshake after 20 s.
  traversal = {
    connectSeconds = 25;
    directSeconds = 0;
  };
  # fastd answers one handshake from an address in 15 s.
  handshakeHold = 15;

  settings = {
    mtu = {
      default = 1434;
      description = "MTU of the tunnel; the default fills a 1,500-byte packet";
    };
    cipher = {
      default = "salsa2012+umac";
      choices = [
        "salsa2012+umac"
        "salsa20+umac"
        "aes128-gcm"
      ];
      description = "fastd's method for data packets";
    };
  };

  hostKeys = {
    secret = [ "secret.conf" ];
    public = [ "public.key" ];
    script = ''
      key=$(fastd --generate-key --machine-readable)
      echo "secret \"$key\";" > "$out/secret.conf"
      fastd --config "$out/secret.conf" --show-key --machine-readable > "$out/public.key"
    '';
  };

  node =
    {
      self,
      peers,
      secret,
      settings,
      dirs,
      hub,
      endpoint,
      canMeet,
    }:
    let
      hosts = [ self ] ++ peers;
      isHub = self.name == hub.name;
      # Forwarding beside a direct link would be a loop, so it is one or the other for all.
      isMesh = builtins.all (a: builtins.all (b: a.name == b.name || canMeet a b) hosts) hosts;
      peerBlock = peer: ''
        peer "${peer.name}" {
          key "${peer.public."public.key"}";
          ${if peer.reach == null then "" else "remote ${endpoint peer.reach port};"}
        }
      '';
    in
    {
      files."fastd.conf" = ''
        include "${secret "secret.conf"}";
        interface "${interface}";
        mode tap;
        mtu ${toString settings.mtu};
        method "${settings.cipher}";
        bind ${if self.listen == self.address then self.address else "any"}:${toString port};
        forward ${if isHub && !isMesh then "yes" else "no"};
        ${builtins.concatStringsSep "" (map peerBlock (if isMesh || isHub then peers else [ hub ]))}
      '';

      services = [
        {
          name = "fastd";
          run = "exec fastd --config ${dirs.config}/fastd.conf";
          # A fixed MAC address keeps the peers' ARP entries good across a restart.
          post = ''
            wait_for ip link show ${interface}
            ip link set ${interface} address "$(printf 02:00:00:00:00:%02x ${toString self.index})" up
            ip address add ${overlay self}/24 dev ${interface}
          '';
        }
      ];

      direct = ''log | grep -F "connection with <$peer_name> " | tail -n 1 | grep -q " established"'';
    };
}
