{
  description = "No IPv4 at all, and a firewall that lets in only replies";
  family = 6;
  filtering = "port";
}
