# Installs holdfast. It stays down while Salt's minion is enabled: holdfast.adopt makes the switch.
#
#   holdfast:sources   a package file for each `osarch` grain; without it, the machine's repositories
#   holdfast:version   the version to take from the repositories
{%- set settings = salt["pillar.get"]("holdfast", {}) %}
{%- set sources = settings.get("sources") %}

holdfast-package:
{%- if sources and grains["osarch"] not in sources %}
  test.fail_without_changes:
    - comment: {{ ("holdfast:sources has no package for " ~ grains["osarch"]) | json }}
{%- elif sources %}
  pkg.installed:
    - sources:
        - holdfast: {{ sources[grains["osarch"]] | json }}
{%- else %}
  pkg.installed:
    - name: holdfast
  {%- if settings.get("version") %}
    - version: {{ settings["version"] | string | json }}
  {%- endif %}
{%- endif %}
