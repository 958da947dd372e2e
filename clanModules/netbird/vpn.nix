let
  interface = "mb-netbird";
  port = 51822;
  controlPort = 8445;
  relayPort = 8446;
  stunPort = 3479;
  # Behind the proxy. Both servers listen on every address, but no firewall is opened for them.
  managementPort = 33080;
  signalPort = 10000;

  # The keys are filled in from the environment, by NetBird itself.
  managementConfig =
    rest:
    builtins.toJSON (
      {
        StoreConfig.Engine = "sqlite";
        DataStoreEncryptionKey = "{{ .STORE_KEY }}";
        EmbeddedIdP = {
          Enabled = true;
          Issuer = "http://localhost:${toString managementPort}/oauth2";
        };
      }
      // rest
    );
  # Its check for a new version has no switch, and so is sent to a proxy that cannot exist.
  management = folder: config: ''
    env HTTPS_PROXY=http://127.0.0.1:0 NB_DISABLE_GEOLOCATION=true \
      netbird-mgmt management --config ${config} --datadir ${folder} --log-file console \
      --port ${toString managementPort} --metrics-port 0 --disable-legacy-port \
      --disable-anonymous-metrics'';
  awaitPort = number: ''wait_for sh -c 'ss -Hltn "sport = :${toString number}" | grep -q .' '';

  # Packed, so that a database's own words are not taken for keys.
  hubSecrets = [
    "databases.tgz"
    "store.key"
    "relay.key"
    "tls.key"
  ];
in
{
  title = "NetBird";
  description = "NetBird clients, with its management, signal and relay servers on the first host";
  packages = [
    "netbird"
    "netbird-management"
    "netbird-signal"
    "netbird-relay"
    "nginx"
    "curl"
    "openssl"
    "wireguard-tools"
  ];
  install.hint = "Put netbird, netbird-mgmt, netbird-signal and netbird-relay (nixpkgs, or github.com/netbirdio/netbird) on PATH, with nginx, curl, openssl and wg.";
  binaries = [
    "netbird"
    "netbird-mgmt"
    "netbird-signal"
    "netbird-relay"
    "nginx"
    "curl"
    "openssl"
    "wg"
  ];
  kernel.module = "wireguard";
  version = ''echo "netbird $(netbird version)"'';
  inherit interface;
  family = 4;
  startSeconds = 5;
  relays = true;
  ports = {
    tcp = [
      controlPort
      relayPort
    ];
    udp = [
      port
      relayPort
      stunPort
    ];
  };
  traversal = {
    connectSeconds = 45;
    directSeconds = 20;
  };

  settings.mtu = {
    default = 1280;
    description = "MTU of the tunnel";
  };

  # The server runs once, on loopback, to make a database that knows a reusable setup key.
  sharedKeys = {
    secret = [ "setup.key" ] ++ hubSecrets;
    public = [ "tls.crt" ];
    script = ''
      scratch=$(mktemp -d)
      trap 'kill ''${server:-} 2>/dev/null || true; rm -rf "$scratch"' EXIT
      cd "$scratch"
      openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 \
        -subj /CN=meshbench -addext "subjectAltName=IP:$hub_address''${hub_address6:+,IP:$hub_address6}" \
        -keyout "$out/tls.key" -out "$out/tls.crt"
      openssl rand -hex 32 > "$out/relay.key"
      openssl rand -base64 32 > "$out/store.key"
      echo '${managementConfig { }}' > config.json
      STORE_KEY=$(cat "$out/store.key") NB_SETUP_PAT_ENABLED=true ${management "." "config.json"} &
      server=$!
      api=http://127.0.0.1:${toString managementPort}/api
      post() { curl --noproxy '*' -fsS -H 'Content-Type: application/json' -d @- "$@"; }
      field() { sed -n "s/.*\"$1\":\"\([^\"]*\)\".*/\1/p" | grep .; }
      wait_for curl --noproxy '*' -fs "$api/instance"
      token=$(post "$api/setup" <<END | field personal_access_token
      { "email": "owner@meshbench.invalid", "name": "meshbench", "create_pat": true,
        "password": "$(openssl rand -hex 16)aA!" }
      END
      )
      echo "Authorization: Token $token" > header
      echo '{ "name": "meshbench", "type": "reusable", "expires_in": 0, "auto_groups": [], "usage_limit": 0 }' |
        post -H @header "$api/setup-keys" | field key > "$out/setup.key"
      kill "$server"
      wait "$server"
      server=
      tar -czf "$out/databases.tgz" store.db idp.db
    '';
  };

  hostKeys = {
    secret = [ "setup.key" ] ++ hubSecrets;
    script = ''
      cp "$shared/setup.key" "$out/"
      for file in ${toString hubSecrets}; do
        if $is_hub; then cp "$shared/$file" "$out/"; else echo unused > "$out/$file"; fi
      done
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
    }:
    let
      isHub = self.name == hub.name;
      # Behind NAT, on the two ports that even a hotel lets through.
      ownControlPort = if nat then 80 else controlPort;
      ownRelayPort = if nat then 443 else relayPort;
      # Clients are told one address of the hub: the one that all of them can call.
      announced = builtins.elemAt hub.reachedAt (builtins.length hub.reachedAt - 1);
      relayUrl = "rels://${endpoint announced ownRelayPort}";
      certificate = "${dirs.config}/tls.crt";

      servers = [
        {
          name = "signal";
          run = "exec netbird-signal run --log-file console --port ${toString signalPort} --metrics-port 0";
          post = awaitPort signalPort;
        }
        {
          name = "relay";
          run = ''
            NB_AUTH_SECRET=$(cat ${secret "relay.key"}) exec netbird-relay \
              --listen-address ${endpoint hub.listen ownRelayPort} --exposed-address ${relayUrl} \
              --tls-cert-file ${certificate} --tls-key-file ${secret "tls.key"} \
              --enable-stun --stun-ports ${toString stunPort} \
              --metrics-port 0 --health-listen-address 127.0.0.1:0
          '';
          post = awaitPort ownRelayPort;
        }
        {
          name = "management";
          pre = ''
            umask 077
            cd ${dirs.state}
            [ -e store.db ] || tar -xzf ${secret "databases.tgz"} --no-same-owner
          '';
          run = ''
            STORE_KEY=$(cat ${secret "store.key"}) RELAY_KEY=$(cat ${secret "relay.key"}) \
              exec ${management dirs.state "${dirs.config}/management.json"}
          '';
          post = awaitPort managementPort;
        }
        {
          name = "proxy";
          run = "exec nginx -e stderr -p ${dirs.state} -c ${dirs.config}/nginx.conf";
          post = awaitPort ownControlPort;
        }
      ];

      client = {
        name = "client";
        run = ''
          export SSL_CERT_FILE=${certificate} NB_STATE_DIR=${dirs.state}/client HOME=${dirs.state}
          export NB_DISABLE_NAT_MAPPER=true NB_DISABLE_SSH_CONFIG=true NB_DISABLE_CUSTOM_ROUTING=true
          # It would ask the metadata services of several clouds where it is. gRPC ignores this.
          export HTTP_PROXY=http://127.0.0.1:0
          exec netbird up --foreground-mode --log-file console --hostname ${self.name} \
            --management-url http://${endpoint hub.reach ownControlPort} \
            --setup-key-file ${secret "setup.key"} \
            --interface-name ${interface} --wireguard-port ${toString port} --mtu ${toString settings.mtu} \
            --disable-dns --disable-firewall --disable-client-routes --disable-server-routes
        '';
        cleanup = ''
          ip link delete ${interface} 2>/dev/null || true
          rm -f /run/wireguard/${interface}.sock
        '';
      };
    in
    {
      files = {
        "tls.crt" = shared."tls.crt";
        "management.json" = managementConfig {
          Stuns = [
            {
              Proto = "udp";
              URI = "stun:${endpoint announced stunPort}";
            }
          ];
          Signal = {
            Proto = "http";
            URI = endpoint announced ownControlPort;
          };
          Relay = {
            Addresses = [ relayUrl ];
            CredentialsTTL = "24h";
            Secret = "{{ .RELAY_KEY }}";
          };
        };
        "nginx.conf" = ''
          daemon off;
          master_process off;
          user root root;
          pid ${dirs.state}/nginx.pid;
          events { worker_connections 4096; }
          http {
            access_log off;
            ${toString (map (kind: "${kind}_temp_path ${dirs.state}/nginx;") [ "client_body" "proxy" "fastcgi" "uwsgi" "scgi" ])}
            # A client waits for the header of its signal stream. With TLS, nginx would hold it back.
            postpone_output 0;
            client_body_timeout 1d;
            grpc_read_timeout 1d;
            grpc_send_timeout 1d;
            server {
              listen ${endpoint hub.listen ownControlPort} http2${if hub.listen == "::" then " ipv6only=off" else ""};
              location /management. { grpc_pass 127.0.0.1:${toString managementPort}; }
              location /signalexchange. { grpc_pass 127.0.0.1:${toString signalPort}; }
            }
          }
        '';
      };

      services = (if isHub then servers else [ ]) ++ [ client ];

      # A relayed peer's endpoint is on loopback.
      direct = ''wg show ${interface} endpoints | grep -qF "$peer_address:"'';
    };
}
