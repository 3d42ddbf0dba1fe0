# Installs holdfast and has it take over, which it does once no job runs. holdfast.check says
# whether it has.
include:
  - holdfast

{%- if "holdfast" not in grains %}

holdfast-adopt:
  cmd.run:
    # A machine may have two minions. The one to switch is the one that runs this state.
    - name: {{ ("holdfast adopt -c " ~ (opts["config_dir"] | quote)) | json }}
    - require:
        - sls: holdfast
{%- endif %}
