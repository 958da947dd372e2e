{
  description = "One public port for every destination, open to the addresses that were sent to";
  mapping = "cone";
  filtering = "address";
}
