"""What a gateway does to packets, as nftables rules. `eth0` faces outwards and `lan` inwards."""

from meshbench.model.access import Access
from meshbench.system.host import Host, shell

CARRIER = Access(name="carrier", mapping="symmetric", filtering="port")

_NEW_PORTS = "61000-65535"  # above those that Linux and the VPNs pick for themselves

_LOAD = """
set -e
nft -f -
cd /proc/sys/net/netfilter
echo "$1" > nf_conntrack_udp_timeout_stream
echo "$2" > nf_conntrack_udp_timeout
conntrack -F 2> /dev/null
"""


def configure(gateway: Host, access: Access, new_ports: bool = False) -> None:
    """Also forgets every mapping, since those would outlive a change of rules."""
    timeouts = map(str, (access.mapping_seconds, access.unanswered_seconds))
    gateway.succeed(shell(_LOAD, *timeouts), stdin=ruleset(access, new_ports).encode())


def ruleset(access: Access, new_ports: bool) -> str:
    family = "ip" if access.family == 4 else "ip6"
    outwards = 'iifname "lan" oifname "eth0" accept'
    if ports := access.only_tcp_ports:
        outwards = (
            f'iifname "lan" oifname "eth0" tcp dport {{ {",".join(map(str, ports))} }} accept'
        )
    # A stray packet must not reach the gateway itself: conntrack would note it under the member's
    # port, give the member another, and so turn a cone into a symmetric NAT.
    return f"""
flush ruleset
table {family} gateway {{
  chain input {{
    type filter hook input priority filter
    iifname "eth0" meta l4proto {{ tcp, udp }} ct state != established drop
  }}
  chain forward {{
    type filter hook forward priority filter; policy drop
    iifname "lan" oifname "lan" accept
    ct state established,related accept
    iifname "eth0" ct status dnat accept
    {outwards}
  }}
  {_translation(access, new_ports)}
  {_openings(access)}
}}
"""


def _translation(access: Access, new_ports: bool) -> str:
    """Linux keeps the member's own port where it may, and any port for every destination."""
    if access.mapping == "none":
        return ""
    random = "fully-random" if access.mapping == "symmetric" else ""
    moved = f'oifname "eth0" meta l4proto {{ tcp, udp }} masquerade to :{_NEW_PORTS} {random}'
    return f"""
  chain translate {{
    type nat hook postrouting priority srcnat
    {moved * new_ports}
    oifname "eth0" masquerade {random}
  }}"""


def _openings(access: Access) -> str:
    """conntrack lets in only replies. An open cone also remembers whose each public port is."""
    if access.filtering == "port":
        return ""
    remembered = f"flags dynamic,timeout; timeout {access.mapping_seconds}s; size 65535"
    is_known = "ip saddr . udp dport @sent" if access.filtering == "address" else ""
    return f"""
  set sent {{ type ipv4_addr . inet_service; {remembered}; }}
  map hosts {{ type inet_service : ipv4_addr; {remembered}; }}
  map ports {{ type inet_service : inet_service; {remembered}; }}
  chain remember {{
    type filter hook postrouting priority srcnat + 10
    oifname != "eth0" return
    meta l4proto != udp return
    update @sent {{ ip daddr . udp sport }}
    ct direction original meta l4proto udp update @hosts {{ udp sport : ct original ip saddr }} \
      update @ports {{ udp sport : ct original proto-src }}
    ct direction reply meta l4proto udp update @hosts {{ udp sport : ct reply ip saddr }} \
      update @ports {{ udp sport : ct reply proto-src }}
  }}
  chain admit {{
    type nat hook prerouting priority dstnat
    iifname "eth0" {is_known} meta l4proto udp dnat to udp dport map @hosts : udp dport map @ports
  }}"""
