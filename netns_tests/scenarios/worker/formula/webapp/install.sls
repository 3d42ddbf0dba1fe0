{%- from tpldir ~ '/map.jinja' import webapp with context %}

webapp-home:
  file.directory:
    - name: {{ webapp.home }}
    - mode: '0750'
    - makedirs: True

webapp-static:
  file.recurse:
    - name: {{ webapp.home }}/static
    - source: salt://webapp/files/static
    - require:
      - file: webapp-home

webapp-database:
  cmd.run:
    - name: echo created > {{ webapp.home }}/database
    - creates: {{ webapp.home }}/database
    - require:
      - file: webapp-home
