import ../../lib/service.nix ./.
