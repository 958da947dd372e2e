let
  interface = "mb-vpncloud";
  port = 3210;
  overlay = host: "10.105.0.${toString host.index}";
in
{
  title = "VpnCloud";
  description = "Single-threaded UDP mesh in which every host trusts the others' keys";
  packages = [ "vpncloud" ];
  install.cargo = [ "vpncloud@2.3.0" ];
  binaries = [ "vpncloud" ];
  version = "vpncloud --version";
  inherit interface;
  family = 4;
  ports.udp = [ port ];
  # Both ends of a hole must know of each other, and learn that from the hub's keepalives.
  traversal = {
    connectSeconds = 60;
    directSeconds = 0;
  };
  # For 62 ticks of 2 s, the side that began a handshake takes a new one for a repeat of the old.
  handshakeHold = 130;

  settings = {
    mtu = {
      default = 1427;
      description = "MTU of the tunnel; the default is VpnCloud's choice on a 1,500-byte link";
    };
    cipher = {
      default = "auto";
      choices = [
        "auto"
        "aes128"
        "aes256"
        "chacha20"
      ];
      description = "Cipher for data packets; auto times all three at start and takes the fastest";
    };
  };

  hostKeys = {
    secret = [ "private.key" ];
    public = [ "public.key" ];
    # A key that begins with a zero byte is printed a byte short, and VpnCloud then refuses it.
    script = ''
      until pair=$(vpncloud genkey) && [ "$(echo "$pair" | grep -cE 'key: [0-9A-Za-z]{43}$')" = 2 ]; do
        vpncloud --version >/dev/null
      done
      echo "$pair" | sed -n 's/^Private key: //p' > "$out/private.key"
      echo "$pair" | sed -n 's/^Public key: //p' > "$out/public.key"
    '';
  };

  node =
    {
      self,
      peers,
      secret,
      settings,
      dirs,
      endpoint,
      nat,
    }:
    let
      # After an IPv6 address it adds its usual port, even if there is one.
      withoutPort = place: builtins.replaceStrings [ "]:${toString port}" ] [ "]" ] place;
      withoutIpv4 = command: if self.families == [ 6 ] then command else "";
    in
    {
      files."vpncloud.yaml" = builtins.toJSON {
        device.name = interface;
        listen = if self.listen == self.address then endpoint self.address port else toString port;
        peers = map (peer: withoutPort (endpoint peer.reach port)) (builtins.filter (peer: peer.reach != null) peers);
        port-forwarding = false;
        # Its own 90 s outlast a mapping that has carried only one exchange.
        keepalive = if nat then 25 else null;
        crypto = {
          trusted-keys = map (peer: peer.public."public.key") peers;
          algorithms = if settings.cipher == "auto" then [ ] else [ settings.cipher ];
        };
        # Built with a recent Rust, `ip` gives the device a wrong address.
        ifup = "ip address add ${overlay self}/24 dev ${interface} && ip link set ${interface} mtu ${toString settings.mtu} up";
        auto-claim = false;
        claims = [ "${overlay self}/32" ];
      };

      services = [
        {
          name = "vpncloud";
          pre = ''
            ${withoutIpv4 "ip -4 route replace default dev lo"}
            ip -4 route show default | grep -q . ||
              { echo "VpnCloud panics without a default route. An on-link one is enough."; exit 1; }
          '';
          run = ''
            PRIVATE_KEY=$(cat ${secret "private.key"})
            export PRIVATE_KEY
            exec vpncloud --config ${dirs.config}/vpncloud.yaml
          '';
          post = "wait_for ip link show ${interface}";
          cleanup = withoutIpv4 "ip -4 route delete default dev lo";
        }
      ];

      direct = ''
        log | grep -E "(Added peer|Forgot peer|Closing connection to) $peer_address:" |
          tail -n 1 | grep -q Added
      '';
    };
}
