let
  interface = "mb-nebula";
  port = 4242;
  network = "10.102.0";
in
{
  title = "Nebula";
  description = "Certificate-based mesh, with the first host as its lighthouse";
  packages = [ "nebula" ];
  install = {
    debian = [ "nebula" ];
    go = [
      "github.com/slackhq/nebula/cmd/nebula@v1.10.3"
      "github.com/slackhq/nebula/cmd/nebula-cert@v1.10.3"
    ];
  };
  binaries = [
    "nebula"
    "nebula-cert"
  ];
  version = "nebula -version";
  inherit interface;
  family = 4;
  startSeconds = 0.6;
  relays = true;
  ports.udp = [ port ];
  # A relayed tunnel tries for a direct path at every 1,000th packet, which takes the probe 20 s.
  traversal = {
    connectSeconds = 20;
    directSeconds = 45;
  };

  settings = {
    mtu = {
      default = 1300;
      description = "MTU of the tunnel";
    };
    cipher = {
      default = "aes";
      choices = [
        "aes"
        "chachapoly"
      ];
      description = "Cipher for data packets";
    };
    threads = {
      default = 1;
      min = 1;
      max = 64;
      description = "Pairs of tunnel and socket readers";
    };
  };

  sharedKeys = {
    secret = [ "ca.key" ];
    public = [ "ca.crt" ];
    script = ''
      nebula-cert ca -name meshbench -duration 87600h -out-key "$out/ca.key" -out-crt "$out/ca.crt"
    '';
  };

  hostKeys = {
    secret = [ "host.key" ];
    public = [ "host.crt" ];
    script = ''
      nebula-cert sign -ca-key "$shared/ca.key" -ca-crt "$shared/ca.crt" -name "$name" \
        -ip "${network}.$index/24" -out-key "$out/host.key" -out-crt "$out/host.crt"
    '';
  };

  node =
    {
      self,
      hub,
      shared,
      secret,
      settings,
      dirs,
      nat,
      endpoint,
      relayed,
    }:
    let
      isLighthouse = self.name == hub.name;
      lighthouse = "${network}.${toString hub.index}";
      anything = [
        {
          port = "any";
          proto = "any";
          host = "any";
        }
      ];
    in
    {
      files."nebula.yml" = builtins.toJSON {
        inherit (settings) cipher;
        routines = settings.threads;
        pki = {
          ca = shared."ca.crt";
          cert = self.public."host.crt";
          key = secret "host.key";
        };
        static_host_map =
          if isLighthouse then { } else { ${lighthouse} = [ (endpoint hub.reach port) ]; };
        lighthouse = {
          am_lighthouse = isLighthouse;
          hosts = if isLighthouse then [ ] else [ lighthouse ];
        };
        punchy = {
          punch = nat;
          respond = nat;
        };
        relay = {
          am_relay = relayed && isLighthouse;
          relays = if relayed && !isLighthouse then [ lighthouse ] else [ ];
        };
        listen = {
          host = if self.listen == "::" then "[::]" else self.listen;
          inherit port;
        };
        tun = {
          dev = interface;
          inherit (settings) mtu;
        };
        firewall = {
          inbound = anything;
          outbound = anything;
        };
      };

      services = [
        {
          name = "nebula";
          run = "exec nebula -config ${dirs.config}/nebula.yml";
          post = "wait_for ip link show ${interface}";
        }
      ];

      direct = ''log | grep "Handshake message received" | grep -qF "$peer_address:"'';
    };
}
