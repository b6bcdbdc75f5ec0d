#include "spectator/web_server.hpp"

#include <sodium.h>

#include <arpa/inet.h>
#include <charconv>

extern "C" {
extern const char lpl_index_html[], lpl_page_css[], lpl_page_js[];
extern const size_t lpl_index_html_bytes, lpl_page_css_bytes, lpl_page_js_bytes;
}

namespace lpl::spectator {
namespace {

std::string to_string(const sockaddr_in& address) {
    char host[INET_ADDRSTRLEN];
    return fmt::format("{}:{}", inet_ntop(AF_INET, &address.sin_addr, host, sizeof host),
                       ntohs(address.sin_port));
}

bool names_this_machine(std::string_view host) {
    const std::optional<sockaddr_in> address =
        parse_address(fmt::format("{}:0", host.substr(0, host.rfind(':'))));
    // A tunnel's near end may be IPv6.
    return (address && is_loopback(*address)) || host.starts_with("[::1]");
}

std::optional<Reply> page_file(std::string_view path) {
    if (path == "/") {
        return Reply{200, {lpl_index_html, lpl_index_html_bytes}, "text/html; charset=utf-8"};
    }
    if (path == "/page.css") {
        return Reply{200, {lpl_page_css, lpl_page_css_bytes}, "text/css; charset=utf-8"};
    }
    if (path == "/page.js") {
        return Reply{200, {lpl_page_js, lpl_page_js_bytes}, "text/javascript; charset=utf-8"};
    }
    return std::nullopt;
}

Reply with_page_headers(Reply reply) {
    reply.headers = {{"Cache-Control", "no-store"},
                     {"X-Content-Type-Options", "nosniff"},
                     {"Content-Security-Policy",
                      "default-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'"}};
    if (reply.status == 401) {
        reply.headers.emplace("WWW-Authenticate", "Bearer");
    }
    return reply;
}

} // namespace

std::optional<sockaddr_in> parse_address(std::string_view text) {
    const size_t colon = text.rfind(':');
    const std::string host(text.substr(0, colon));
    sockaddr_in address{.sin_family = AF_INET, .sin_port = 0, .sin_addr = {}, .sin_zero = {}};
    if (colon == std::string_view::npos ||
        inet_pton(AF_INET, host == "localhost" ? "127.0.0.1" : host.c_str(), &address.sin_addr) != 1) {
        return std::nullopt;
    }
    uint16_t port = 0;
    const auto [end, error] = std::from_chars(text.data() + colon + 1, text.data() + text.size(), port);
    address.sin_port = htons(port);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(address) : std::nullopt;
}

bool is_loopback(const sockaddr_in& address) {
    return ntohl(address.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

std::optional<std::string> Query::operator[](const char* name) const {
    const auto found = fields.find(name);
    return found != fields.end() && found->second.size() <= 255 ? std::optional(found->second) : std::nullopt;
}

Result<std::unique_ptr<WebServer>> WebServer::open(sockaddr_in address, std::string secret,
                                                   FrameSource frames) {
    std::unique_ptr<WebServer> web(new WebServer(address, std::move(secret), std::move(frames)));
    auto server =
        HttpServer::open(reinterpret_cast<const sockaddr*>(&address), sizeof address,
                         [self = web.get()](const HttpRequest& request) { return self->answer(request); });
    if (!server) {
        return fail("cannot serve the page on {}: {} (set plugins.spectator.listen to another address)",
                    to_string(address), server.error());
    }
    web->server_ = std::move(*server);
    web->address_.sin_port = htons(web->server_->port());
    return web;
}

std::string WebServer::url() const {
    return fmt::format("http://{}/", to_string(address_));
}

std::optional<Reply> WebServer::refusal(const HttpRequest& request) const {
    const std::string_view given = request.header("authorization");
    if (!secret_.empty()) {
        const std::string wanted = "Bearer " + secret_;
        const bool matches =
            given.size() == wanted.size() && sodium_memcmp(given.data(), wanted.data(), wanted.size()) == 0;
        return matches ? std::nullopt : std::optional(Reply{401, "The secret is missing or wrong.\n"});
    }
    // Any site can make the operator's browser send to loopback. The browser lets it add this header only if
    // the site points a name of its own at loopback (DNS rebinding), and the Host header then gives that name
    // away.
    if (!given.starts_with("Bearer")) {
        return Reply{403, "A frame needs the header 'Authorization: Bearer'.\n"};
    }
    if (!names_this_machine(request.header("host"))) {
        return Reply{
            403, "With no plugins.spectator.secret_file, the page answers only as localhost or 127.0.0.1.\n"};
    }
    return std::nullopt;
}

HttpServer::Answer WebServer::answer(const HttpRequest& request) const {
    if (std::optional<Reply> file = page_file(request.path)) {
        const bool reads = request.method == "GET" || request.method == "HEAD";
        return with_page_headers(reads ? std::move(*file) : Reply{405, "This takes GET.\n"});
    }
    if (request.path != "/frame") {
        return with_page_headers({404, "The page is at /.\n"});
    }
    if (request.method != "POST") {
        return with_page_headers({405, "This takes POST.\n"});
    }
    if (std::optional<Reply> refused = refusal(request)) {
        return with_page_headers(std::move(*refused));
    }
    return std::function<Reply()>(
        [this, query = Query{request.query}] { return with_page_headers(frames_(query)); });
}

} // namespace lpl::spectator
