"""SiteRank: PageRank over the graph of hosts."""

from collections.abc import Collection, Mapping

_DAMPING = 0.85
_MOST_ROUNDS = 100
_CONVERGED = 1e-8


def site_ranks(links: Mapping[str, Collection[str]]) -> dict[str, float]:
    """Return each host's rank. The ranks sum to 1. `links` must have every host as a key."""
    if not links:
        return {}
    ranks = dict.fromkeys(links, 1 / len(links))
    for _ in range(_MOST_ROUNDS):
        dangling = sum(ranks[host] for host, targets in links.items() if not targets)
        updated = dict.fromkeys(links, (1 - _DAMPING + _DAMPING * dangling) / len(links))
        for host, targets in links.items():
            for target in targets:
                updated[target] += _DAMPING * ranks[host] / len(targets)
        change = sum(abs(updated[host] - ranks[host]) for host in links)
        ranks = updated
        if change < _CONVERGED:
            break
    return ranks


def scaled_site_ranks(
    links: Mapping[str, Collection[str]], unlinked_count: int
) -> tuple[dict[str, float], float]:
    """Return the ranks of the hosts in `links`, and that of a host with no link to or from it.

    The average host has 1. Unlinked hosts do not change the ratios between the others' ranks,
    so one placeholder stands for them all, and they take no memory.
    """
    placeholder = " "
    ranks = site_ranks({**links, placeholder: ()})
    unlinked_rank = ranks.pop(placeholder)
    total = sum(ranks.values()) + unlinked_count * unlinked_rank
    scale = (len(links) + unlinked_count) / total if total else 0
    return {host: rank * scale for host, rank in ranks.items()}, unlinked_rank * scale
