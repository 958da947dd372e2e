let
  interface = "mb-mycelium";
  port = 9651;
in
{
  title = "Mycelium";
  description = "Key-addressed IPv6 overlay with Babel routing, and no public peers";
  packages = [ "mycelium" ];
  install.hint = "Put mycelium on PATH, from nixpkgs or github.com/threefoldtech/mycelium.";
  binaries = [ "mycelium" ];
  version = "mycelium --version";
  inherit interface;
  family = 6;
  startSeconds = 0.6;
  relays = true;
  ports = {
    tcp = [ port ];
    udp = [ port ];
  };
  # Only link-local discovery makes a peering that it was not given.
  traversal = {
    connectSeconds = 30;
    directSeconds = 8;
  };

  settings = {
    mtu = {
      default = 1400;
      max = 1400;
      description = "MTU of the tunnel; over QUIC it is lowered to 1350";
    };
    transport = {
      default = "tcp";
      choices = [
        "tcp"
        "quic"
      ];
      description = "What carries a peering";
    };
  };

  hostKeys = {
    secret = [ "key.bin" ];
    script = ''mycelium --key-file "$out/key.bin" generate-keys'';
  };

  node =
    {
      peers,
      secret,
      settings,
      dirs,
      self,
      nat,
      endpoint,
    }:
    let
      ownPort = if nat then 443 else port;
      uri = host: "${settings.transport}://${endpoint host.reach ownPort}";
      # A larger packet does not fit a QUIC datagram, and is dropped without a word.
      mtu = if settings.transport == "quic" && settings.mtu > 1350 then 1350 else settings.mtu;
    in
    {
      # Without a file of our own, it would read the peers in the user's own mycelium.toml.
      files."mycelium.toml" = ''
        peers = ${builtins.toJSON (map uri (builtins.filter (peer: peer.reach != null) peers))}
        tun_name = "${interface}"
        tcp_listen_port = ${toString ownPort}
        quic_listen_port = ${toString ownPort}
        disable_peer_discovery = ${if self.sharesLan then "false" else "true"}
      '';

      services = [
        {
          name = "mycelium";
          run = "exec mycelium --config-file ${dirs.config}/mycelium.toml --key-file ${secret "key.bin"}";
          post = ''
            wait_for mycelium peers list
            ip link set ${interface} mtu ${toString mtu}
          '';
        }
      ];

      # A host's subnet is the first four groups of its address.
      direct = ''
        subnet=$(echo "$peer_overlay" | cut -d: -f1-4)
        mycelium routes selected | grep -F " $subnet:" | grep -qE -- "-> (\[::ffff:)?$peer_address]?:"
      '';
    };
}
