#include "agent/wire/fips.h"

#include <openssl/conf.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <sys/utsname.h>

#include <memory>

#include "agent/wire/keys.h"
#include "base/file.h"

namespace holdfast::wire {
namespace {

std::string first_existing(std::initializer_list<std::string> paths) {
  for (const std::string& path : paths) {
    if (path_exists(path)) return path;
  }
  return "";
}

bool load_openssl_config(const std::string& text) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(BIO_new_mem_buf(text.c_str(), -1),
                                                        &BIO_free);
  const std::unique_ptr<CONF, decltype(&NCONF_free)> config(NCONF_new(nullptr), &NCONF_free);
  OPENSSL_load_builtin_modules();
  return input && config && NCONF_load_bio(config.get(), input.get(), nullptr) > 0 &&
         CONF_modules_load(config.get(), nullptr, CONF_MFLAGS_NO_DSO) > 0;
}

}  // namespace

Result<> use_fips_provider() {
  if (EVP_default_properties_is_fips_enabled(nullptr) == 1) return {};
  utsname system{};
  uname(&system);
  const std::string debians = cat("/usr/lib/", &system.machine[0], "-linux-gnu/ossl-modules");
  const std::string others = "/usr/lib64/ossl-modules";
  const std::string provider = first_existing({debians + "/fips.so", others + "/fips.so"});
  if (provider.empty()) {
    return fail("needs the system's FIPS provider for OpenSSL 3, and there is no fips.so in ",
                debians, " or ", others);
  }
  // It has the provider's checksum, unless that is in the provider itself.
  const std::string installed = first_existing(
      {"/etc/ssl/fipsmodule.cnf", "/usr/lib/ssl/fipsmodule.cnf", "/etc/pki/tls/fipsmodule.cnf"});
  const bool loaded = load_openssl_config(
      cat("openssl_conf = start\n", installed.empty() ? "" : ".include " + installed,
          "\n[start]\nproviders = providers\n[providers]\nfips = fips_sect\nbase = base\n",
          "[base]\nactivate = 1\n[fips_sect]\nactivate = 1\nmodule = ", provider, "\n"));
  const std::unique_ptr<EVP_MD, decltype(&EVP_MD_free)> proof(
      loaded ? EVP_MD_fetch(nullptr, "SHA256", "fips=yes") : nullptr, &EVP_MD_free);
  if (!proof || EVP_default_properties_enable_fips(nullptr, 1) != 1) {
    return fail(
        provider, " does not start with ",
        installed.empty() ? "no fipsmodule.cnf, which `openssl fipsinstall` writes" : installed,
        ": ", take_openssl_error());
  }
  ERR_clear_error();
  return {};
}

}  // namespace holdfast::wire
