"""The order in which the portable program is linked: what a daemon uses comes first.

The kernel maps 64 KiB around each page that is touched. A daemon runs a fifth of its code, and
with that fifth strewn about, nearly all of the code would count as its memory.
"""
