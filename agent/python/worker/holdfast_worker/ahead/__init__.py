"""Spares a state run its round trips to the master's fileserver, and changes none of its results.

    hooks      follows Salt's calls, and gives each state run a Run
    effects    which of those calls might change what the master serves
    run        answers the run's questions, from what it holds or by asking
    answers    what is held, and for how long
    plan       what the run will ask next: from `recall` of the last run, and from `clues`
    flights    asks an unmodified master side by side, as fast as `pace` allows
    batch      asks a master with the extension for a manifest and a bundle

Results rest on `effects`, `answers` and the rules at the top of `run`. The rest only guesses, and
a wrong guess costs a request.
"""
