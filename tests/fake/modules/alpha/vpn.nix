# A VPN for the fake rig, which runs none of its scripts.
{
  title = "Alpha";
  description = "Exists only on the fake rig";
  packages = [ ];
  binaries = [ "alphad" ];
  version = "alphad --version";
  interface = "mb-fake";
  family = 4;
  relays = true;
  settings.mtu = {
    default = 1400;
    description = "MTU of the tunnel";
  };
  node =
    { self }:
    {
      services = [
        {
          name = "daemon";
          run = "exec alphad ${self.name}";
        }
      ];
    };
}
