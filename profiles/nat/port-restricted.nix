{
  description = "Most home routers: one public port, open to the address and port that were sent to";
  mapping = "cone";
  filtering = "port";
}
