let
  interface = "mb-headscale";
  port = 41641;
  serverPort = 8443;
  stunPort = 3478;
  relayPort = 8444;

  ipv6Among = addresses: otherwise: builtins.head (builtins.tail addresses ++ [ otherwise ]);

  serverConfig =
    {
      addresses,
      listenAt,
      port,
      folder,
      embedded,
      relayMaps,
    }:
    builtins.toJSON {
      server_url = "https://${builtins.head addresses}:${toString port}";
      listen_addr = listenAt port;
      metrics_listen_addr = "127.0.0.1:0";
      grpc_listen_addr = "127.0.0.1:0";
      unix_socket = "${folder}/headscale.sock";
      tls_cert_path = "${folder}/tls.crt";
      tls_key_path = "${folder}/tls.key";
      noise.private_key_path = "${folder}/noise.key";
      database = {
        type = "sqlite";
        sqlite = {
          path = "${folder}/db.sqlite";
          # So that the database is one file.
          write_ahead_log = false;
        };
      };
      prefixes = {
        v4 = "100.64.0.0/10";
        v6 = "fd7a:115c:a1e0::/48";
      };
      derp = {
        urls = [ ];
        paths = relayMaps;
        auto_update_enabled = false;
        server = {
          enabled = embedded;
          region_id = 999;
          region_code = "hub";
          region_name = "hub";
          ipv4 = builtins.head addresses;
          ipv6 = ipv6Among addresses "";
          stun_listen_addr = listenAt stunPort;
          private_key_path = "${folder}/derp.key";
        };
      };
      dns = {
        magic_dns = false;
        override_local_dns = false;
      };
      policy.path = "${folder}/policy.json";
      disable_check_updates = true;
      logtail.enabled = false;
    };

  # Headscale reads this as YAML, in which Tailscale's field names are in lower case.
  region = id: name: node: ''
    ${toString id}: { regionid: ${toString id}, regioncode: ${name}, regionname: ${name},
        nodes: [ ${builtins.toJSON (node // { inherit name; regionid = id; })} ] }
  '';
  relayRegion =
    addresses: port:
    region 999 "hub" {
      hostname = builtins.head addresses;
      ipv4 = builtins.head addresses;
      ipv6 = ipv6Among addresses "none";
      stunport = stunPort;
      derpport = port;
    };

  onLoopback = {
    addresses = [ "127.0.0.1" ];
    listenAt = port: "127.0.0.1:${toString port}";
    port = serverPort;
    folder = ".";
    embedded = true;
    relayMaps = [ ];
  };

  allowAll.acls = [
    {
      action = "accept";
      src = [ "*" ];
      dst = [ "*:*" ];
    }
  ];
  noPortalDetection.nodeAttrs = [
    {
      target = [ "*" ];
      attr = [ "disable-captive-portal-detection" ];
    }
  ];
in
{
  title = "Headscale";
  description = "Tailscale clients, with a Headscale server and its relay on the first host";
  packages = [
    "headscale"
    "tailscale"
    "tailscale.derper"
    "openssl"
  ];
  install = {
    go = [
      "tailscale.com/cmd/tailscale@v1.102.5"
      "tailscale.com/cmd/tailscaled@v1.102.5"
    ];
    hint = "That builds the client. Put headscale (nixpkgs, or github.com/juanfont/headscale) and openssl on PATH.";
  };
  # The client comes first, since it carries the packets.
  binaries = [
    "tailscaled"
    "tailscale"
    "headscale"
    "openssl"
  ];
  # Built by `go install`, the client adds "-ERR-BuildInfo" to its number.
  version = ''
    client=$(tailscaled --version | sed -n '1{s/-ERR-BuildInfo//;p}')
    echo "tailscale $client, $(headscale version | sed -n '1{s/ version//;p}')"
  '';
  inherit interface;
  family = 4;
  startSeconds = 13;
  relays = true;
  ports = {
    tcp = [
      serverPort
      relayPort
    ];
    udp = [
      port
      stunPort
    ];
  };
  # It looks for a direct path every 5 s while there is traffic, and for its own address every 25 s.
  traversal = {
    connectSeconds = 60;
    directSeconds = 30;
  };
  # Captive-portal probes. Nothing stops the one that follows a late STUN answer.
  contacts = [
    "controlplane.tailscale.com"
    "login.tailscale.com"
  ];

  settings = {
    mtu = {
      default = 1280;
      min = 1280;
      description = "MTU of the tunnel";
    };
    relay = {
      default = "embedded";
      choices = [
        "embedded"
        "derper"
        "hyper-derp"
      ];
      binaries = {
        derper = [ "derper" ];
        hyper-derp = [ "hyper-derp" ];
      };
      description = "The DERP server on the first host: Headscale's own, or that program";
    };
  };

  # The server runs once, on loopback, to make a database that knows a reusable key.
  # So nothing has to pass between the hosts when they start.
  sharedKeys = {
    secret = [
      "auth.key"
      "db.sqlite"
      "tls.key"
    ];
    public = [ "tls.crt" ];
    script = ''
      scratch=$(mktemp -d)
      trap 'kill ''${server:-} 2>/dev/null || true; rm -rf "$scratch"' EXIT
      cd "$scratch"
      openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 \
        -subj /CN=meshbench -addext "subjectAltName=IP:$hub_address''${hub_address6:+,IP:$hub_address6}" \
        -keyout tls.key -out tls.crt
      echo '${builtins.toJSON allowAll}' > policy.json
      echo '${serverConfig onLoopback}' > config.yaml
      export HEADSCALE_LISTEN_ADDR=127.0.0.1:0 HEADSCALE_DERP_SERVER_STUN_LISTEN_ADDR=127.0.0.1:0
      headscale --config config.yaml serve &
      server=$!
      wait_for test -S headscale.sock
      headscale --config config.yaml users create meshbench
      headscale --config config.yaml preauthkeys create --user 1 --reusable --expiration 87600h \
        > auth.key
      kill "$server"
      wait "$server"
      server=
      cp auth.key db.sqlite tls.key tls.crt "$out/"
    '';
  };

  hostKeys = {
    secret = [
      "auth.key"
      "db.sqlite"
      "tls.key"
    ];
    script = ''
      cp "$shared/auth.key" "$out/"
      for file in db.sqlite tls.key; do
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
      headscale = "headscale --config ${dirs.config}/headscale.yaml";
      socket = "${dirs.state}/tailscaled.sock";
      tailscale = "tailscale --socket=${socket}";
      otherTailscale = "ip link show tailscale0 >/dev/null 2>&1";

      server = {
        name = "server";
        pre = ''
          umask 077
          cd ${dirs.state}
          [ -e db.sqlite ] || cat ${secret "db.sqlite"} > db.sqlite
          cat ${secret "tls.key"} > tls.key
          cat ${dirs.config}/tls.crt > tls.crt
          echo '${builtins.toJSON (allowAll // noPortalDetection)}' > policy.json
          # Before 0.29, a policy cannot hold node attributes.
          ${headscale} configtest >/dev/null 2>&1 || echo '${builtins.toJSON allowAll}' > policy.json
        '';
        run = "exec ${headscale} serve";
        post = "wait_for test -S ${dirs.state}/headscale.sock";
        cleanup = "rm -f ${dirs.state}/headscale.sock";
      };

      embedded = settings.relay == "embedded";
      # Behind NAT, on the two ports that even a hotel lets through.
      ownServerPort = if !nat then serverPort else if embedded then 443 else 80;
      ownRelayPort = if nat then 443 else relayPort;
      hubName = builtins.head hub.reachedAt;
      # derper finds its certificate by this name.
      certificate = "${dirs.state}/${hubName}";
      relayCommands = {
        derper = ''
          exec derper -a ${endpoint hub.listen ownRelayPort} -http-port -1 \
            -stun-port ${toString stunPort} -c ${dirs.state}/derper.json \
            -certmode manual -certdir ${dirs.state} -hostname ${hubName}
        '';
        hyper-derp = ''
          exec hyper-derp --port ${toString ownRelayPort} \
            --tls-cert ${certificate}.crt --tls-key ${certificate}.key
        '';
      };
      relay = {
        name = "relay";
        pre = ''
          umask 077
          cat ${secret "tls.key"} > ${certificate}.key
          cat ${dirs.config}/tls.crt > ${certificate}.crt
        '';
        run = relayCommands.${settings.relay};
        post = ''wait_for sh -c 'ss -Hltn "sport = :${toString ownRelayPort}" | grep -q .' '';
      };
      hubServices = (if embedded then [ ] else [ relay ]) ++ [ server ];

      client = {
        name = "client";
        pre = ''
          if ${otherTailscale}; then
            echo "Tailscale is running here, and a second one would take its routes. Stop it first."
            exit 1
          fi
        '';
        run = ''
          export SSL_CERT_FILE=${dirs.config}/tls.crt TS_LOGS_DIR=${dirs.state}
          export TS_DISABLE_PORTMAPPER=1 TS_DEBUG_MTU=${toString settings.mtu}
          exec tailscaled --tun=${interface} --port=${toString port} --no-logs-no-support \
            --statedir=${dirs.state}/client --socket=${socket}
        '';
        post = ''
          wait_for test -S ${socket}
          ${tailscale} up --login-server=https://${endpoint hub.reach ownServerPort} \
            --auth-key=file:${secret "auth.key"} --hostname=${self.name} \
            --accept-dns=false --netfilter-mode=off --timeout=80s
        '';
        # A killed client leaves its routing rules, which its own --cleanup does not remove.
        cleanup = ''
          rm -f ${socket}
          if ${otherTailscale}; then exit; fi
          for family in -4 -6; do
            for priority in 5210 5230 5250 5270; do
              ip $family rule delete priority $priority 2>/dev/null || true
            done
          done
        '';
      };
    in
    {
      files = {
        "tls.crt" = shared."tls.crt";
        "headscale.yaml" = serverConfig {
          inherit embedded;
          addresses = hub.reachedAt;
          listenAt = endpoint hub.listen;
          port = ownServerPort;
          folder = dirs.state;
          relayMaps = if embedded then [ ] else [ "${dirs.config}/relays.yaml" ];
        };
        "relays.yaml" = "regions:\n  ${relayRegion hub.reachedAt ownRelayPort}";
      };

      services = (if isHub then hubServices else [ ]) ++ [ client ];

      # `Relay` is filled in on any path, and proves nothing. `CurAddr` is empty for a moment when a
      # flood has cost two heartbeats, though the direct path still carries every packet.
      direct = ''
        ${tailscale} status --json | grep -qF "\"CurAddr\": \"$peer_address:" ||
          ${tailscale} ping --c=2 --timeout=1s "$peer_overlay" | grep -qF " via $peer_address:"
      '';
    };
}
