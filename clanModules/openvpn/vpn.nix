let
  interface = "mb-openvpn";
  port = 1194;
  overlay = host: "10.112.0.${toString host.index}";
  nameOf = host: "host${toString host.index}";
in
{
  title = "OpenVPN";
  description = "A server on the first host, through which all members talk";
  packages = [
    "openvpn"
    "openssl"
  ];
  install.debian = [
    "openvpn"
    "openssl"
  ];
  binaries = [
    "openvpn"
    "openssl"
  ];
  version = "openvpn --version | sed -n '1s/ [^ ]*-linux-.*//p'";
  inherit interface;
  family = 4;
  startSeconds = 1.2;
  star = true;
  ports = {
    tcp = [ port ];
    udp = [ port ];
  };
  traversal = {
    connectSeconds = 15;
    directSeconds = 0;
  };

  settings = {
    mtu = {
      default = 1500;
      description = "MTU of the tunnel";
    };
    transport = {
      default = "udp";
      choices = [
        "udp"
        "tcp"
      ];
      description = "What carries the tunnel";
    };
    cipher = {
      default = "aes-256-gcm";
      choices = [
        "aes-256-gcm"
        "aes-128-gcm"
        "chacha20-poly1305"
      ];
      description = "Cipher of the data channel";
    };
  };

  hostKeys = {
    secret = [ "tls.key" ];
    public = [
      "tls.crt"
      "fingerprint"
    ];
    script = ''
      openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 \
        -subj "/CN=host$index" -keyout "$out/tls.key" -out "$out/tls.crt"
      openssl x509 -in "$out/tls.crt" -noout -fingerprint -sha256 | cut -d= -f2 > "$out/fingerprint"
    '';
  };

  node =
    {
      self,
      hub,
      peers,
      secret,
      settings,
      dirs,
      nat,
    }:
    let
      isHub = self.name == hub.name;
      overTcp = settings.transport == "tcp";
      ownPort = toString (if nat && overTcp then 443 else port);
      trust = host: "peer-fingerprint ${host.public.fingerprint}";
      bothFamilies = self.listen == "::";

      server = ''
        proto ${settings.transport}${if bothFamilies then "6" else "4"}${if overTcp then "-server" else ""}
        ${if bothFamilies then "" else "local ${self.listen}"}
        port ${ownPort}
        server 10.112.0.0 255.255.255.0 nopool
        topology subnet
        client-config-dir ${dirs.config}/members
        client-to-client
        keepalive 10 60
        dh none
        ${if overTcp then "" else "explicit-exit-notify 1"}
        ${builtins.concatStringsSep "\n" (map trust peers)}
      '';
      member = ''
        client
        nobind
        remote ${hub.reach} ${ownPort} ${settings.transport}
        ${trust hub}
      '';
      addressOf = peer: {
        name = "members/${nameOf peer}";
        value = "ifconfig-push ${overlay peer} 255.255.255.0\n";
      };
    in
    {
      files = builtins.listToAttrs (if isHub then map addressOf peers else [ ]) // {
        "tls.crt" = self.public."tls.crt" + "\n";
        "openvpn.conf" = ''
          dev ${interface}
          dev-type tun
          tun-mtu ${toString settings.mtu}
          cert ${dirs.config}/tls.crt
          key ${secret "tls.key"}
          data-ciphers ${settings.cipher}
          disable-dco
          persist-tun
          tmp-dir ${dirs.state}
          verb 3
          ${if isHub then server else member}
        '';
      };

      services = [
        {
          name = "openvpn";
          run = "exec openvpn --config ${dirs.config}/openvpn.conf";
        }
      ];
    };
}
