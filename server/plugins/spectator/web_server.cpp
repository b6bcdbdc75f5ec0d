#include "spectator/web_server.hpp"

#include <civetweb.h>
#include <sodium.h>

#include <arpa/inet.h>
#include <atomic>
#include <charconv>
#include <cstring>
#include <thread>
#include <unistd.h>

extern "C" {
extern const char lpl_index_html[], lpl_page_css[], lpl_page_js[];
extern const size_t lpl_index_html_bytes, lpl_page_css_bytes, lpl_page_js_bytes;
}

namespace lpl::spectator {
namespace {

std::string_view text_of(const char* text) {
    return text != nullptr ? text : "";
}

std::string to_string(const sockaddr_in& address) {
    char host[INET_ADDRSTRLEN];
    return fmt::format("{}:{}", inet_ntop(AF_INET, &address.sin_addr, host, sizeof host),
                       ntohs(address.sin_port));
}

/// Calls bind() or connect() on a throwaway socket, and returns the errno or 0.
int probe(int (*call)(int, const sockaddr*, socklen_t), const sockaddr_in& address) {
    const int throwaway = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const int error =
        call(throwaway, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ? 0 : errno;
    close(throwaway);
    return error;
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

int send(mg_connection* connection, const Reply& reply) {
    const mg_request_info& request = *mg_get_request_info(connection);
    // No request of the page's has a body, and the library would read one to its end.
    const bool closes = reply.status != 200 || request.content_length > 0 ||
                        mg_get_header(connection, "Transfer-Encoding") != nullptr;
    if (closes) {
        mg_disable_connection_keep_alive(connection);
    }
    const std::string text = fmt::format(
        "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nCache-Control: "
        "no-store\r\nX-Content-Type-Options: nosniff\r\n"
        "Content-Security-Policy: default-src 'self'; img-src data:; frame-ancestors 'none'; form-action "
        "'none'\r\n{}{}\r\n{}",
        reply.status, mg_get_response_code_text(connection, reply.status), reply.type, reply.body.size(),
        reply.status == 401 ? "WWW-Authenticate: Bearer\r\n" : "", closes ? "Connection: close\r\n" : "",
        text_of(request.request_method) == "HEAD" ? std::string_view() : reply.body);
    if (mg_write(connection, text.data(), text.size()) != std::ssize(text)) {
        mg_disable_connection_keep_alive(connection);
    }
    return reply.status;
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
    char value[256];
    const int length = text.empty() ? -1 : mg_get_var(text.data(), text.size(), name, value, sizeof value);
    return length >= 0 ? std::optional(std::string(value, static_cast<size_t>(length))) : std::nullopt;
}

Result<std::unique_ptr<WebServer>> WebServer::open(sockaddr_in address, std::string secret,
                                                   unsigned max_viewers, FrameSource frames) {
    std::unique_ptr<WebServer> web(new WebServer(address, std::move(secret), std::move(frames)));
    mg_callbacks callbacks{};
    // Every request ends here, so the library serves no file.
    callbacks.begin_request = [](mg_connection* connection) {
        return send(
            connection,
            static_cast<const WebServer*>(mg_get_request_info(connection)->user_data)->answer(connection));
    };
    const std::string where = to_string(address);
    // A connection holds a thread, and a browser opens several to load the page.
    const std::string threads = std::to_string(2 * max_viewers + 6);
    const char* options[] = {"listening_ports",
                             where.c_str(),
                             "num_threads",
                             threads.c_str(),
                             "request_timeout_ms",
                             "2000",
                             "enable_keep_alive",
                             "yes",
                             "tcp_nodelay",
                             "1",
                             nullptr};
    web->server_ = mg_start(&callbacks, web.get(), options);
    if (mg_server_port port{}; web->server_ != nullptr && mg_get_server_ports(web->server_, 1, &port) == 1) {
        web->address_.sin_port = htons(static_cast<uint16_t>(port.port));
        return web;
    }
    // It does not say why, so ask the kernel again.
    const int error = probe(bind, address);
    return fail("cannot serve the page on {}: {} (set plugins.spectator.listen to another address)", where,
                error != 0 ? std::strerror(error) : "the HTTP server did not start");
}

std::string WebServer::url() const {
    return fmt::format("http://{}/", to_string(address_));
}

std::optional<Reply> WebServer::refusal(const mg_connection* connection) const {
    const std::string_view given = text_of(mg_get_header(connection, "Authorization"));
    if (!secret_.empty()) {
        const std::string wanted = "Bearer " + secret_;
        const bool matches =
            given.size() == wanted.size() && sodium_memcmp(given.data(), wanted.data(), wanted.size()) == 0;
        return matches ? std::nullopt : std::optional(Reply{401, "The secret is missing or wrong.\n"});
    }
    // Any site can make the operator's browser send to loopback. It cannot add this header without leave,
    // unless it points a name of its own here, and then that name is the host.
    if (!given.starts_with("Bearer")) {
        return Reply{403, "A frame needs the header 'Authorization: Bearer'.\n"};
    }
    if (!names_this_machine(text_of(mg_get_header(connection, "Host")))) {
        return Reply{
            403, "With no plugins.spectator.secret_file, the page answers only as localhost or 127.0.0.1.\n"};
    }
    return std::nullopt;
}

Reply WebServer::answer(const mg_connection* connection) const {
    const mg_request_info& request = *mg_get_request_info(connection);
    const std::string_view method = text_of(request.request_method);
    const std::string_view path = text_of(request.local_uri);
    if (std::optional<Reply> file = page_file(path)) {
        return method == "GET" || method == "HEAD" ? std::move(*file) : Reply{405, "This takes GET.\n"};
    }
    if (path != "/frame") {
        return {404, "The page is at /.\n"};
    }
    if (method != "POST") {
        return {405, "This takes POST.\n"};
    }
    const std::optional<Reply> refused = refusal(connection);
    return refused ? *refused : frames_({text_of(request.query_string)});
}

WebServer::~WebServer() {
    if (server_ == nullptr) {
        return;
    }
    // The library looks for a stop only after a connection, or after two seconds.
    std::atomic<bool> stopped = false;
    const std::jthread stopper([&] {
        mg_stop(server_);
        stopped = true;
    });
    for (usleep(10'000); !stopped; usleep(10'000)) {
        probe(connect, address_);
    }
}

} // namespace lpl::spectator
