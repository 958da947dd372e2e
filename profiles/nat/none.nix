{
  description = "No NAT and no firewall, as on a server";
}
