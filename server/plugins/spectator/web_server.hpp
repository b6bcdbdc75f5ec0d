#pragma once

#include "kit/result.hpp"

#include <functional>
#include <memory>
#include <netinet/in.h>
#include <optional>

struct mg_connection;
struct mg_context;

namespace lpl::spectator {

using kit::fail;
using kit::Result;

/// From "127.0.0.1:8777" or "localhost:8777".
[[nodiscard]] std::optional<sockaddr_in> parse_address(std::string_view text);
[[nodiscard]] bool is_loopback(const sockaddr_in& address);

/// The part of a URL after its question mark.
struct Query {
    std::string_view text;

    /// Nothing if it is not there, or has over 255 bytes.
    [[nodiscard]] std::optional<std::string> operator[](const char* name) const;
};

struct Reply {
    int status = 200;
    std::string body;
    std::string_view type = "text/plain; charset=utf-8";
};

/// Serves the page to anyone, since it says nothing of the world, and frames to those who may have them.
class WebServer {
public:
    using FrameSource = std::function<Reply(const Query&)>;

    /// An empty secret asks for none. `frames` is called on the server's own threads.
    [[nodiscard]] static Result<std::unique_ptr<WebServer>> open(sockaddr_in address, std::string secret,
                                                                 unsigned max_viewers, FrameSource frames);
    /// Waits for the calls of `frames`.
    ~WebServer();

    [[nodiscard]] std::string url() const;

private:
    WebServer(sockaddr_in address, std::string secret, FrameSource frames)
        : address_(address), secret_(std::move(secret)), frames_(std::move(frames)) {}

    [[nodiscard]] std::optional<Reply> refusal(const mg_connection* connection) const;
    [[nodiscard]] Reply answer(const mg_connection* connection) const;

    sockaddr_in address_;
    std::string secret_;
    FrameSource frames_;
    mg_context* server_ = nullptr;
};

} // namespace lpl::spectator
