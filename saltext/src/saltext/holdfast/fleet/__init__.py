"""Who is up, who is down, since when and why.

    minions' signed words --+
                            +-- watch --> sightings --> verdict --> store --> view --> table
    the kernel's sockets ---+

A *sighting* is what one master makes of one minion, and the *verdict* is what all masters'
sightings add up to. `watcher` is the process. `word`, `trail`, `link`, `network`, `watch` and
`verdict` are pure.
"""
