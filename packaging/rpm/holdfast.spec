# The defaults serve an rpmbuild that lacks a distribution's macros.
%{!?_unitdir: %global _unitdir %{_prefix}/lib/systemd/system}
%{!?build_ldflags: %global build_ldflags -Wl,-z,relro -Wl,-z,now}
%bcond_without check

# With "staged", the directory of the portable build's files, this only packs them, reproducibly.
%if %{defined staged}
%global __os_install_post %{nil}
%global _build_id_links none
%global _buildhost reproducible
%global _binary_payload w9.gzdio
%global use_source_date_epoch_as_buildtime 1
%global clamp_mtime_to_source_date_epoch 1
%global optflags %{nil}
%endif

Name:           holdfast
Version:        @VERSION@
Release:        1%{?dist}
Summary:        Salt minion that stays connected
License:        Apache-2.0
Group:          System/Management
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  cmake >= 3.20
BuildRequires:  gcc-c++ >= 12
BuildRequires:  ninja-build
BuildRequires:  cmake(CLI11)
BuildRequires:  msgpack-devel
BuildRequires:  cmake(nlohmann_json)
BuildRequires:  cmake(spdlog)
BuildRequires:  cmake(tl-expected)
BuildRequires:  cmake(tomlplusplus)
BuildRequires:  cmake(utf8cpp)
BuildRequires:  pkgconfig(yaml-cpp)
BuildRequires:  pkgconfig(libcares)
BuildRequires:  pkgconfig(libpcre2-8)
BuildRequires:  wslay-devel
BuildRequires:  pkgconfig(libsodium)
BuildRequires:  pkgconfig(libuv)
BuildRequires:  pkgconfig(openssl) >= 3
BuildRequires:  pkgconfig(sqlite3)
%if %{with check}
BuildRequires:  cmake(GTest)
BuildRequires:  cmake(rapidcheck)
%endif
Requires(pre):  coreutils
Requires(preun): findutils
Suggests:       logrotate
Suggests:       salt

%description
holdfast is a small daemon that takes the place of salt-minion, with the same
configuration and keys. It notices a dead or moved master within seconds,
fails over between masters, and keeps results on disk until they are delivered.

It answers pings and runs commands by itself. Every other function runs in the
Salt that is installed on the machine.

%prep
%autosetup

%build
%if %{undefined staged}
export CXXFLAGS="%{optflags} -Os" LDFLAGS="%{build_ldflags}"
cmake -S . -B build -G Ninja \
    -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON \
    -DCMAKE_INSTALL_PREFIX=%{_prefix} \
    -DCMAKE_INSTALL_DOCDIR=%{_docdir}/%{name} \
    -DHOLDFAST_UNIT_DIR=%{_unitdir} \
    -DBUILD_TESTING=%{?with_check:ON}%{!?with_check:OFF}
cmake --build build %{?_smp_mflags}
%endif

%install
%if %{defined staged}
mkdir -p %{buildroot}
cp -a %{staged}/. %{buildroot}
%else
DESTDIR=%{buildroot} cmake --install build
install -D -m 0644 packaging/%{name}.logrotate %{buildroot}%{_sysconfdir}/logrotate.d/%{name}
%if 0%{?rhel} && 0%{?rhel} < 10
# This logrotate cannot ignore a duplicate of Salt's own rule, so that rule alone must do.
echo '# /var/log/salt/minion is rotated by the rule of the salt package.' \
    > %{buildroot}%{_sysconfdir}/logrotate.d/%{name}
%endif
%endif
gzip -9n %{buildroot}%{_mandir}/man?/*
install -D -m 0640 packaging/%{name}.toml %{buildroot}%{_sysconfdir}/salt/%{name}.toml

%check
%if %{with check}
ctest --test-dir build --output-on-failure
%endif

%pre -f packaging/scripts/keep-previous

%post
if [ "$1" -eq 1 ] && command -v systemctl >/dev/null; then
    systemctl --no-reload preset %{name}.service || :
fi

%triggerun -- %{name} < 0.2
%{_prefix}/libexec/%{name}/config-mode close || :

%preun
if [ "$1" -eq 0 ]; then
    %{_prefix}/libexec/%{name}/upgrade forget || :
    # Give salt-minion back, or the machine would be left with no minion.
    if %{_prefix}/libexec/%{name}/switch was-adopted; then
        %{_prefix}/libexec/%{name}/switch to-salt || :
    fi
fi
if [ "$1" -eq 0 ] && command -v systemctl >/dev/null; then
    systemctl --no-reload disable %{name}.service || :
    if [ -d /run/systemd/system ]; then
        systemctl stop %{name}.service || :
    fi
fi
# Salt's Python, whose version we cannot know, compiles the worker when it first runs it.
find %{_datadir}/%{name} -depth -path '*/__pycache__*' -delete || :

%postun
# After a removal, or a downgrade to 0.1.0, which knows neither trials nor this version's stand-in.
if [ ! -e %{_prefix}/libexec/%{name}/upgrade ]; then
    systemctl stop %{name}-upgrade.service 2>/dev/null || :
    find %{_prefix}/lib/%{name} /var/lib/%{name}-upgrade -depth -delete 2>/dev/null || :
    switch=%{_sysconfdir}/systemd/system/%{name}.service.d/switch
    [ ! -e $switch ] || sh $switch step-back || :
fi
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
    if [ "$1" -ge 1 ]; then
        systemctl try-restart %{name}.service || :
    fi
fi

%posttrans
if [ -d /run/systemd/system ]; then
    %{_prefix}/libexec/%{name}/upgrade installed || :
fi

%files
%license LICENSE
%doc %{_docdir}/%{name}
%{_bindir}/%{name}
%{_prefix}/libexec/%{name}
%{_datadir}/%{name}
%{_datadir}/bash-completion/completions/%{name}
%{_mandir}/man5/%{name}.toml.5*
%{_mandir}/man8/%{name}.8*
%{_unitdir}/%{name}.service
%{_unitdir}/%{name}.service.d
%{_unitdir}/%{name}-guards.service
%{_unitdir}/sysinit.target.wants/%{name}-guards.service
%{_unitdir}/%{name}-upgrade.service
%{_unitdir}/multi-user.target.wants/%{name}-upgrade.service
%config(noreplace) %{_sysconfdir}/salt/%{name}.toml
%if %{defined staged}
%{_unitdir}/%{name}-logrotate.*
%else
%config(noreplace) %{_sysconfdir}/logrotate.d/%{name}
%endif

%changelog
* @RPM_DATE@ @MAINTAINER@ - @VERSION@-1
- Build of version @VERSION@.
