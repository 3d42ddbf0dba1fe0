#include "agent/link/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <cstdlib>

#include "agent/wire/keys.h"
#include "base/version.h"

namespace holdfast::link {
namespace {

// The portable build's OpenSSL looks in /etc/ssl/certs, as Debian, Ubuntu and SUSE have it. Red
// Hat's family keeps one file elsewhere.
int load_system_authorities(SSL_CTX* context) {
  if (is_portable_build() && secure_getenv("SSL_CERT_FILE") == nullptr) {
    for (const char* file :
         {"/etc/pki/tls/cert.pem", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"}) {
      if (SSL_CTX_load_verify_file(context, file) == 1) break;
    }
    ERR_clear_error();
  }
  return SSL_CTX_set_default_verify_paths(context);
}

}  // namespace

Result<TlsContext> make_tls_context(const TlsOptions& options) {
  const auto unusable = [](std::string_view key, const std::string& value) {
    return fail("ssl: cannot use ", key, " ", value, ": ", wire::take_openssl_error());
  };
  TlsContext context(SSL_CTX_new(TLS_client_method()), &SSL_CTX_free);
  SSL_CTX* raw = context.get();
  if (raw == nullptr) return fail("ssl: ", wire::take_openssl_error());
  SSL_CTX_set_min_proto_version(raw, TLS1_2_VERSION);
  SSL_CTX_set_mode(raw, SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_options(raw, SSL_OP_NO_RENEGOTIATION);
  // An encrypted key must fail, and not ask the terminal.
  SSL_CTX_set_default_passwd_cb(raw, [](char*, int, int, void*) { return 0; });
  if (!options.ciphers.empty() && SSL_CTX_set_cipher_list(raw, options.ciphers.c_str()) != 1) {
    return unusable("ciphers", options.ciphers);
  }
  if (const std::string& certificate = options.certificate_file; !certificate.empty()) {
    const std::string& key = options.key_file.empty() ? certificate : options.key_file;
    if (SSL_CTX_use_certificate_chain_file(raw, certificate.c_str()) != 1) {
      return unusable("certfile", certificate);
    }
    if (SSL_CTX_use_PrivateKey_file(raw, key.c_str(), SSL_FILETYPE_PEM) != 1) {
      return unusable("keyfile", key);
    }
  }
  if (!options.verify) return context;
  SSL_CTX_set_verify(raw, SSL_VERIFY_PEER, nullptr);
  const int loaded = options.authorities.empty()
                         ? load_system_authorities(raw)
                         : SSL_CTX_load_verify_file(raw, options.authorities.c_str());
  if (loaded != 1) return unusable("ca_certs", options.authorities);
  return context;
}

TlsFiles::TlsFiles(io::Loop& loop, std::optional<TlsOptions> options)
    : options_(std::move(options)), mailbox_(loop) {
  if (options_) context_ = make_tls_context(*options_);
}

void TlsFiles::read_again() {
  if (!options_ || std::exchange(reading_, true)) return;
  const auto made = std::make_shared<Result<TlsContext>>();
  mailbox_.run_off_loop([made, options = *options_] { *made = make_tls_context(options); },
                        [this, made] {
                          reading_ = false;
                          context_ = std::move(*made);
                        });
}

Tls::Tls(const TlsContext& context, std::string host, const std::optional<IpAddress>& address)
    : ssl_(SSL_new(context.get()), &SSL_free), host_(std::move(host)), address_(address) {
  HOLDFAST_CHECK(ssl_ != nullptr);
  SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_connect_state(ssl_.get());
  if (host_.ends_with('.')) host_.pop_back();
  if (!IpAddress::parse(host_)) SSL_set_tlsext_host_name(ssl_.get(), host_.c_str());
}

Result<> Tls::shake_hands() {
  const int status = SSL_do_handshake(ssl_.get());
  if (status != 1) {
    if (SSL_get_error(ssl_.get(), status) == SSL_ERROR_WANT_READ) return {};
    const std::string words = wire::take_openssl_error();
    const long verdict = SSL_get_verify_result(ssl_.get());
    return fail(words,
                verdict == X509_V_OK ? "" : cat(": ", X509_verify_cert_error_string(verdict)));
  }
  if (SSL_get_verify_mode(ssl_.get()) != SSL_VERIFY_NONE) {
    X509* peer = SSL_get0_peer_certificate(ssl_.get());
    const auto names = [peer](const IpAddress& address) {
      return X509_check_ip(peer, address.bytes.data(), address.family == Family::kV4 ? 4 : 16, 0) ==
             1;
    };
    if (peer == nullptr || (X509_check_host(peer, host_.data(), host_.size(), 0, nullptr) != 1 &&
                            !(address_ && names(*address_)))) {
      if (!address_) return fail("the certificate does not name ", host_);
      return fail("the certificate names neither ", host_, " nor ", address_->to_string());
    }
  }
  established_ = true;
  return {};
}

Result<std::string> Tls::receive(std::string_view bytes) {
  ERR_clear_error();
  if (!bytes.empty())
    BIO_write(SSL_get_rbio(ssl_.get()), bytes.data(), static_cast<int>(bytes.size()));
  if (!established_) {
    if (auto shaken = shake_hands(); !shaken) return pass_on(shaken);
  }
  std::string plain;
  std::array<char, 16384> record;
  while (established_) {
    const int got = SSL_read(ssl_.get(), record.data(), record.size());
    if (got <= 0) {
      const int error = SSL_get_error(ssl_.get(), got);
      if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_ZERO_RETURN) break;
      return fail(wire::take_openssl_error());
    }
    plain.append(record.data(), static_cast<size_t>(got));
  }
  return plain;
}

Result<> Tls::send(std::string_view plain) {
  size_t written = 0;
  if (SSL_write_ex(ssl_.get(), plain.data(), plain.size(), &written) != 1) {
    return fail(wire::take_openssl_error());
  }
  return {};
}

bool Tls::has_output() const { return BIO_ctrl_pending(SSL_get_wbio(ssl_.get())) > 0; }

std::string Tls::take_output() {
  BIO* output = SSL_get_wbio(ssl_.get());
  std::string bytes(BIO_ctrl_pending(output), '\0');
  if (!bytes.empty()) BIO_read(output, bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

}  // namespace holdfast::link
