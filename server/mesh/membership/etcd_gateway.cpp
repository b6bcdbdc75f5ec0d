#include "mesh/membership/etcd.hpp"
#include "mesh/membership/json_fields.hpp"

#include <curl/curl.h>
#include <sodium.h>

namespace lpl {
namespace {

// Short enough to try a second endpoint within the shortest lease.
constexpr long timeout_ms = 700;
// A password takes etcd's bcrypt a while.
constexpr long login_timeout_ms = 3000;
constexpr size_t max_answer_bytes = size_t{16} << 20;

std::string to_base64(std::string_view bytes) {
    std::string text(sodium_base64_ENCODED_LEN(bytes.size(), sodium_base64_VARIANT_ORIGINAL), '\0');
    sodium_bin2base64(text.data(), text.size(), reinterpret_cast<const unsigned char*>(bytes.data()),
                      bytes.size(), sodium_base64_VARIANT_ORIGINAL);
    text.pop_back();
    return text;
}

std::string from_base64(std::string_view text) {
    std::string bytes(text.size(), '\0');
    size_t size = 0;
    const int failed =
        sodium_base642bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), text.data(),
                          text.size(), nullptr, &size, nullptr, sodium_base64_VARIANT_ORIGINAL);
    bytes.resize(failed == 0 ? size : 0);
    return bytes;
}

size_t append_answer(char* bytes, size_t, size_t count, void* user) {
    auto& answer = *static_cast<std::string*>(user);
    answer.append(bytes, count);
    return answer.size() <= max_answer_bytes ? count : 0;
}

/// Calls etcd's JSON gateway through libcurl, and moves on to the next endpoint after each failure.
class EtcdGateway final : public Etcd {
public:
    EtcdGateway(EtcdSettings settings, CURL* curl) : settings_(std::move(settings)), curl_(curl) {
        curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
        curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
        curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
        curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_answer);
        curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, error_.data());
        for (const auto& [option, file] : {std::pair{CURLOPT_CAINFO, settings_.ca_file},
                                           {CURLOPT_SSLCERT, settings_.cert_file},
                                           {CURLOPT_SSLKEY, settings_.key_file}}) {
            if (!file.empty()) {
                curl_easy_setopt(curl, option, file.c_str());
            }
        }
        if (!settings_.ca_file.empty()) {
            curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
        }
    }

    Result<uint64_t> grant(uint32_t seconds) override {
        return then(call("lease/grant", {{"TTL", seconds}}), [](const Json& answer) -> Result<uint64_t> {
            const uint64_t lease = number_at(answer, "ID");
            return lease != 0 ? Result<uint64_t>(lease) : fail("etcd granted no lease");
        });
    }

    Result<uint64_t> renew(uint64_t lease) override {
        return then(call("lease/keepalive", {{"ID", std::to_string(lease)}}),
                    [](const Json& answer) { return number_at(field_at(answer, "result"), "TTL"); });
    }

    Result<> revoke(uint64_t lease) override {
        return then(call("lease/revoke", {{"ID", std::to_string(lease)}}), [](const Json&) {});
    }

    Result<> put_if(const Entry& entry, uint64_t lease) override {
        const std::string key = to_base64(entry.key);
        const Json compare{{"key", key},
                           {"target", "MOD"},
                           {"result", "EQUAL"},
                           {"mod_revision", std::to_string(entry.revision)}};
        const Json put{{"key", key}, {"value", to_base64(entry.value)}, {"lease", std::to_string(lease)}};
        return then(call("kv/txn", {{"compare", Json::array({compare})},
                                    {"success", Json::array({Json{{"request_put", put}}})}}),
                    [](const Json&) {});
    }

    Result<std::vector<Entry>> read(const std::string& prefix) override {
        std::string end = prefix;
        ++end.back();
        return then(call("kv/range", {{"key", to_base64(prefix)}, {"range_end", to_base64(end)}}),
                    [](const Json& answer) {
                        std::vector<Entry> entries;
                        for (const Json& each : field_at(answer, "kvs")) {
                            entries.push_back({from_base64(text_at(each, "key")),
                                               from_base64(text_at(each, "value")),
                                               number_at(each, "mod_revision")});
                        }
                        return entries;
                    });
    }

private:
    Result<Json> call(std::string_view route, const Json& request) {
        Result<Json> answer;
        if (!settings_.user.empty() && token_.empty()) {
            answer = post("auth/authenticate", {{"name", settings_.user}, {"password", settings_.password}},
                          login_timeout_ms);
            token_ = answer ? text_at(*answer, "token") : "";
            std::erase_if(token_, [](char letter) { return letter <= ' '; });
        }
        if (answer) {
            answer = post(route, request, timeout_ms);
        }
        if (!answer) {
            token_.clear();
            endpoint_ = (endpoint_ + 1) % settings_.endpoints.size();
        }
        return answer;
    }

    Result<Json> post(std::string_view route, const Json& request, long call_timeout_ms) {
        std::string_view endpoint = settings_.endpoints[endpoint_];
        endpoint.remove_suffix(endpoint.ends_with('/') ? 1 : 0);
        const std::string body = to_text(request);
        std::string text;
        const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
            curl_slist_append(curl_slist_append(nullptr, "Expect:"), ("Authorization: " + token_).c_str()),
            curl_slist_free_all);
        CURL* const curl = curl_.get();
        curl_easy_setopt(curl, CURLOPT_URL, fmt::format("{}/v3/{}", endpoint, route).c_str());
        curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.c_str());
        curl_easy_setopt(curl, CURLOPT_WRITEDATA, &text);
        curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, call_timeout_ms);
        error_.front() = '\0';
        if (const CURLcode code = curl_easy_perform(curl); code != CURLE_OK) {
            return fail("cannot reach etcd at {}: {}", endpoint,
                        error_.front() != '\0' ? error_.data() : curl_easy_strerror(code));
        }
        long status = 0;
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
        // A keep-alive's answer is a stream, with an object on each line and its errors within.
        Json answer = parse_json(std::string_view(text).substr(0, text.find('\n')));
        if (status == 200 && (answer.contains("header") || answer.contains("result"))) {
            return answer;
        }
        const std::string message =
            text_at(answer, "message") + text_at(field_at(answer, "error"), "message");
        return fail("etcd at {} answered {}: {}", endpoint, status,
                    message.empty() ? text.substr(0, 100) : message);
    }

    struct Cleanup {
        void operator()(CURL* curl) const { curl_easy_cleanup(curl); }
    };

    EtcdSettings settings_;
    std::array<char, CURL_ERROR_SIZE> error_{};
    std::unique_ptr<CURL, Cleanup> curl_;
    size_t endpoint_ = 0;
    std::string token_;
};

} // namespace

Result<std::unique_ptr<Etcd>> open_etcd(const EtcdSettings& settings) {
    CURL* const curl = !settings.endpoints.empty() ? curl_easy_init() : nullptr;
    if (curl == nullptr) {
        return fail("there is no endpoint of etcd, or libcurl cannot start");
    }
    return std::make_unique<EtcdGateway>(settings, curl);
}

} // namespace lpl
