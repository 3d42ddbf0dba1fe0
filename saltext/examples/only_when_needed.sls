# The directory is writable only while the command runs, and the command only if the file changed.
{% set app = pillar.get('app', '/srv/app') %}
config:
  file.managed:
    - name: {{ app }}/config
    - contents: 'workers: 4'

unlock:
  cmd.run:
    - name: chmod u+w {{ app }}/build
    - onchanges: [config]

rebuild:
  cmd.run:
    - name: cp config build/
    - cwd: {{ app }}
    - onchanges: [config]
    - require: [unlock]

lock:
  cmd.run:
    - name: chmod u-w {{ app }}/build
    - onchanges: [unlock]
    - order: last
