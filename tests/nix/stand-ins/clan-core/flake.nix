# Clan's part in the flake's apps is to bring nixpkgs.
{
  inputs.nixpkgs.url = "path:/stand-ins/nixpkgs";
  outputs = _: { };
}
