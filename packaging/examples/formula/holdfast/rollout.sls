# Switches a fleet, one batch after another, and stops at the first batch in which a machine fails.
#
#   salt-run state.orchestrate holdfast.rollout pillar='{holdfast: {target: "web*", batch: 20}}'
#
#   holdfast:target, holdfast:target_type   the machines; there is no default target
#   holdfast:batch                          how many are switched at once (10)
#   holdfast:tries                          how often to look, 5 s apart, for a batch's end (120)
#   holdfast:sources, holdfast:version      as in init.sls
{%- set settings = salt["pillar.get"]("holdfast", {}) %}
{%- set size = settings.get("batch", 10) %}
{%- if not settings.get("target") %}
  {{ raise("name the machines to switch in the pillar holdfast:target") }}
{%- elif size is not integer or size < 1 %}
  {{ raise("holdfast:batch is a number of machines, 1 or more") }}
{%- endif %}
{%- set machines = salt["saltutil.runner"]("manage.status", kwarg={
      "tgt": settings["target"], "tgt_type": settings.get("target_type", "glob")}) %}
{%- if machines is not mapping or not (machines.get("up") or machines.get("down")) %}
  {{ raise("holdfast:target matches no machine") }}
{%- endif %}

{%- for batch in machines["up"] | sort | batch(size) %}

batch {{ loop.index }} adopts:
  salt.state:
    - tgt: {{ batch | json }}
    - tgt_type: list
    - sls: holdfast.adopt
    - pillar: {{ {"holdfast": settings} | json }}
    - queue: True
    - failhard: True

  {%- if not opts.get("test") %}

# The switch begins only when no job runs, so no job can wait for it.
batch {{ loop.index }} has ended its switch:
  salt.function:
    - name: cmd.run
    - tgt: {{ batch | json }}
    - tgt_type: list
    - arg: ["if systemctl --quiet is-active holdfast-adopt; then echo switching; exit 1; fi"]
    - kwarg: {python_shell: True}
    - expect_minions: True
    - retry: {attempts: {{ settings.get("tries", 120) | int }}, interval: 5}
    - failhard: True

batch {{ loop.index }} is checked:
  salt.state:
    - tgt: {{ batch | json }}
    - tgt_type: list
    - sls: holdfast.check
    - queue: True
    - failhard: True
  {%- endif %}
{%- endfor %}

{%- if machines["down"] %}

machines that did not answer:
  test.fail_without_changes:
    - comment: {{ ("Run this again once these are back: " ~ machines["down"] | join(", ")) | json }}
{%- endif %}
