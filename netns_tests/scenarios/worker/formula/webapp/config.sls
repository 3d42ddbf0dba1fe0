{%- from tpldir ~ '/map.jinja' import webapp with context %}

include:
  - .install

webapp-config:
  file.managed:
    - name: {{ webapp.home }}/webapp.conf
    - source:
      - salt://webapp/files/{{ grains['id'] }}.conf.jinja
      - salt://webapp/files/webapp.conf.jinja
    - template: jinja
    - mode: '0600'
    - context:
        webapp: {{ webapp | json }}
    - require:
      - sls: webapp.install

{%- for name, site in webapp.sites | dictsort %}

webapp-site-{{ name }}:
  file.serialize:
    - name: {{ webapp.home }}/sites/{{ name }}.json
    - dataset: {{ site | json }}
    - serializer: json
    - makedirs: True
    - onchanges_in:
      - cmd: webapp-reload
{%- endfor %}
