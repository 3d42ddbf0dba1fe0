// An NSS module for name_test.cpp. It knows "nss.test" at once and "slow.test" after 1.5 s, and
// never answers for "hung.test".
#include <netdb.h>
#include <nss.h>

#include <array>
#include <chrono>
#include <string_view>
#include <thread>

// NOLINTNEXTLINE(readability-identifier-naming,bugprone-reserved-identifier): NSS fixes the name.
extern "C" nss_status _nss_holdfast_gethostbyname2_r(const char* name, int family, hostent* host,
                                                     char* /*buffer*/, size_t /*size*/,
                                                     int* /*error*/, int* host_error) {
  const std::string_view wanted = name;
  if (wanted == "hung.test") std::this_thread::sleep_for(std::chrono::hours(1));
  if (family != AF_INET || (wanted != "nss.test" && wanted != "slow.test")) {
    *host_error = HOST_NOT_FOUND;
    return NSS_STATUS_NOTFOUND;
  }
  if (wanted == "slow.test") std::this_thread::sleep_for(std::chrono::milliseconds(1500));
  static std::array<char, 4> address{10, 0, 0, 77};
  static std::array<char*, 2> addresses{address.data(), nullptr};
  static std::array<char, 1> no_name{};
  *host = {no_name.data(), &addresses[1], AF_INET, address.size(), addresses.data()};
  return NSS_STATUS_SUCCESS;
}
