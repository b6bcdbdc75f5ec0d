#pragma once

#include "http/http_server.hpp"
#include "kit/result.hpp"

#include <functional>
#include <memory>
#include <netinet/in.h>
#include <optional>

namespace lpl::spectator {

using kit::fail;
using kit::Result;

/// From "127.0.0.1:8777" or "localhost:8777".
[[nodiscard]] std::optional<sockaddr_in> parse_address(std::string_view text);
[[nodiscard]] bool is_loopback(const sockaddr_in& address);

/// The part of a URL after its question mark.
struct Query {
    HttpFields fields;

    /// Nothing if it is not there, or has over 255 bytes.
    [[nodiscard]] std::optional<std::string> operator[](const char* name) const;
};

using Reply = HttpReply;

/// Serves the page to anyone, since it says nothing of the world, and frames to those who may have them.
class WebServer {
public:
    using FrameSource = std::function<Reply(const Query&)>;

    /// An empty secret asks for none. `frames` is called on a thread of each request's own, and the
    /// destructor waits for those.
    [[nodiscard]] static Result<std::unique_ptr<WebServer>> open(sockaddr_in address, std::string secret,
                                                                 FrameSource frames);

    [[nodiscard]] std::string url() const;

private:
    WebServer(sockaddr_in address, std::string secret, FrameSource frames)
        : address_(address), secret_(std::move(secret)), frames_(std::move(frames)) {}

    [[nodiscard]] std::optional<Reply> refusal(const HttpRequest& request) const;
    [[nodiscard]] HttpServer::Answer answer(const HttpRequest& request) const;

    sockaddr_in address_;
    std::string secret_;
    FrameSource frames_;
    /// Last, so that it stops first.
    std::unique_ptr<HttpServer> server_;
};

} // namespace lpl::spectator
