{
  description = "One public port for every destination, open to anyone once it is mapped";
  mapping = "cone";
  filtering = "anyone";
}
