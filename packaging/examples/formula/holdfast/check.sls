# Succeeds if it is holdfast that runs this state, and its connection is sound. It changes nothing.
holdfast-check:
{%- if "holdfast" in grains %}
  cmd.run:
    # It runs only to show what is wrong.
    - name: holdfast status
    - unless: holdfast status
{%- else %}
  {%- set journal = salt["cmd.run"]("journalctl --unit holdfast-adopt --output cat --lines 12") %}
  test.fail_without_changes:
    - comment: {{ ("Salt's minion still answers here.\n" ~ journal) | json }}
{%- endif %}
