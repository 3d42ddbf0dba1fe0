// For unit tests that need an /etc and a network of their own.
#pragma once

#include <gtest/gtest.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <functional>
#include <string>

#include "base/file.h"

namespace holdfast::io {

// Rewrites the file in place.
inline void put_file(const std::string& path, const std::string& content) {
  std::ofstream file(path);
  ASSERT_TRUE(file << content << std::flush) << path;
}

inline void set_loopback(bool up) {
  const UniqueFd fd(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{.ifr_ifrn = {"lo"}};
  request.ifr_flags = static_cast<int16_t>(up ? IFF_UP : 0);
  ASSERT_EQ(ioctl(fd.get(), SIOCSIFFLAGS, &request), 0);
}

inline void enter_private_machine() {
  if (const uid_t user = geteuid(); user != 0) {
    const gid_t group = getegid();
    ASSERT_EQ(unshare(CLONE_NEWUSER), 0) << "these tests need root or user namespaces";
    put_file("/proc/self/setgroups", "deny");
    put_file("/proc/self/uid_map", cat("0 ", user, " 1"));
    put_file("/proc/self/gid_map", cat("0 ", group, " 1"));
  }
  ASSERT_EQ(unshare(CLONE_NEWNS | CLONE_NEWNET), 0) << "these tests need namespaces";
  ASSERT_EQ(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
  ASSERT_EQ(mount("tmpfs", "/etc", "tmpfs", 0, nullptr), 0);
  put_file("/etc/passwd", "root:x:0:0::/:/bin/sh\n");
  set_loopback(true);
}

// Runs `body` in a child process that is root, with an all but empty /etc and only loopback.
inline void on_private_machine(const std::function<void()>& body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    std::signal(SIGPIPE, SIG_IGN);
    enter_private_machine();
    if (!testing::Test::HasFailure()) body();
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0) << "the test failed in its child process";
}

}  // namespace holdfast::io
