#cloud-config
# A new Debian or Ubuntu machine that runs holdfast from its first boot. Replace the words in
# capitals, and both host names. `salt-key -F master` prints the fingerprint, of the .pub key.
write_files:
  - path: /etc/salt/minion.d/master.conf
    content: |
      master: salt.example.com
      master_finger: "MASTER_FINGERPRINT"
  # Your own repository, with holdfast and Salt's salt-common.
  - path: /etc/apt/sources.list.d/holdfast.list
    content: |
      deb [signed-by=/etc/apt/keyrings/holdfast.asc] https://packages.example.com/apt stable main
  - path: /etc/apt/keyrings/holdfast.asc
    encoding: base64
    content: REPOSITORY_KEY_IN_BASE64

package_update: true
# salt-common has the Python that runs states. Leave salt-minion out.
packages: [salt-common, holdfast]

# A deb has done this already; an rpm has not.
runcmd:
  - [systemctl, enable, --now, holdfast]
