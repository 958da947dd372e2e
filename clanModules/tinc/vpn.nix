let
  interface = "mb-tinc";
  port = 655;
  overlay = host: "10.103.0.${toString host.index}";
  # Tinc allows no hyphen in a name.
  nodeName = host: "host${toString host.index}";
in
{
  title = "Tinc";
  description = "Tinc 1.0 in router mode, with every pair of hosts connected";
  packages = [
    "tinc"
    "openssl"
  ];
  install.debian = [
    "tinc"
    "openssl"
  ];
  binaries = [
    "tincd"
    "openssl"
  ];
  version = "tincd --version";
  inherit interface;
  family = 4;
  startSeconds = 8;
  relays = true;
  ports = {
    tcp = [ port ];
    udp = [ port ];
  };
  # Its search for the path's MTU is what opens a NAT, and its third round is for the LAN.
  traversal = {
    connectSeconds = 30;
    directSeconds = 20;
  };

  settings = {
    mtu = {
      default = 1500;
      description = "MTU of the tunnel; Tinc finds the path's own limit below it";
    };
    cipher = {
      default = "aes-256-cbc";
      choices = [
        "aes-256-cbc"
        "aes-128-cbc"
      ];
      description = "Cipher for UDP packets";
    };
    transport = {
      default = "udp";
      choices = [
        "udp"
        "tcp"
      ];
      description = "What carries data packets";
    };
  };

  hostKeys = {
    secret = [ "rsa_key.priv" ];
    public = [ "rsa_key.pub" ];
    script = ''
      openssl genrsa -traditional -out "$out/rsa_key.priv" 2048
      openssl rsa -in "$out/rsa_key.priv" -RSAPublicKey_out -out "$out/rsa_key.pub"
    '';
  };

  node =
    {
      self,
      peers,
      secret,
      settings,
      relayed,
      dirs,
      nat,
    }:
    let
      overTcp = settings.transport == "tcp";
      lines = builtins.concatStringsSep "\n";
      # Tinc tries them in turn, and even a hotel lets the second through.
      ports = [ port ] ++ (if nat then [ 443 ] else [ ]);
      portsOf = host: if host.reach == null then [ ] else ports;
      listen = if self.listen == self.address then self.address else "*";
      ownPorts = if self.reach == null then [ port ] else ports;
      hostFile = host: {
        name = "hosts/${nodeName host}";
        value = ''
          ${lines (map (each: "Address = ${host.reach} ${toString each}") (portsOf host))}
          Port = ${toString port}
          Subnet = ${overlay host}/32
          Cipher = ${settings.cipher}
          TCPOnly = ${if overTcp then "yes" else "no"}
          ${host.public."rsa_key.pub"}
        '';
      };
    in
    {
      files = builtins.listToAttrs (map hostFile ([ self ] ++ peers)) // {
        "tinc.conf" = ''
          Name = ${nodeName self}
          Interface = ${interface}
          ${lines (map (each: "BindToAddress = ${listen} ${toString each}") ownPorts)}
          LocalDiscovery = ${if nat then "yes" else "no"}
          PrivateKeyFile = ${secret "rsa_key.priv"}
          TunnelServer = ${if relayed then "no" else "yes"}
          ${lines (map (peer: "ConnectTo = ${nodeName peer}") (builtins.filter (peer: peer.reach != null) peers))}
        '';
      };

      services = [
        {
          name = "tinc";
          run = "exec tincd --no-detach --config=${dirs.config} --pidfile=${dirs.state}/pid";
          # In place of tinc-up, which would have to be run from a file system that may be noexec.
          post = ''
            wait_for ip link show ${interface}
            ip address add ${overlay self}/24 dev ${interface}
            ip link set ${interface} mtu ${toString settings.mtu} up
            wait_for sh -c 'ss -Hltn "sport = :${toString port}" | grep -q .'
          '';
          cleanup = "rm -f ${dirs.state}/pid";
        }
      ];

      # SIGUSR2 logs every node. Until the path MTU is settled (min = max), data goes over TCP.
      direct = ''
        dumps() { log | grep -c "End of nodes" || true; }
        before=$(dumps)
        dumped() { [ "$(dumps)" -gt "$before" ]; }
        kill -USR2 "$(cat ${dirs.state}/pid)"
        wait_for dumped
        peer=host$peer_index
        log | grep " $peer at .* pmtu " | tail -n 1 | grep -q ${
          if overTcp then ''"nexthop $peer "'' else ''"via $peer pmtu .* (min \([1-9][0-9]*\) max \1)"''
        }
      '';
    };
}
