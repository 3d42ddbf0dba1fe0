{%- from tpldir ~ '/map.jinja' import webapp with context %}

include:
  - .config

webapp-reload:
  cmd.run:
    - name: echo reloaded >> {{ webapp.home }}/reloads
    - onchanges:
      - file: webapp-config

webapp-deployed:
  grains.present:
    - value: True
    - require:
      - cmd: webapp-reload
