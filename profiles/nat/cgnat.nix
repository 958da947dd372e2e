{
  description = "Mobile networks: a home router behind a carrier's symmetric NAT";
  mapping = "cone";
  filtering = "port";
  carrier = true;
}
