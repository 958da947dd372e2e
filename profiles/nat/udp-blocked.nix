{
  description = "Hotels and campuses: only TCP to ports 80 and 443 goes out";
  mapping = "cone";
  filtering = "port";
  onlyTcpPorts = [
    80
    443
  ];
}
