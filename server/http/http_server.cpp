#include "http/http_server.hpp"

#include <microhttpd.h>

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <netinet/in.h>
#include <thread>
#include <unistd.h>

namespace lpl {
namespace {

/// A request, from its headers until its reply has gone.
struct Exchange {
    HttpReply reply;
    /// Makes the reply while the connection is suspended.
    std::jthread worker;
};

HttpFields fields_of(MHD_Connection* connection, MHD_ValueKind of_kind) {
    const MHD_KeyValueIterator add = [](void* to, MHD_ValueKind kind, const char* key, const char* value) {
        std::string name = key != nullptr ? key : "";
        for (char& c : name) {
            c = kind == MHD_HEADER_KIND && c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
        }
        static_cast<HttpFields*>(to)->emplace(std::move(name), value != nullptr ? value : "");
        return MHD_YES;
    };
    HttpFields fields;
    MHD_get_connection_values(connection, of_kind, add, &fields);
    return fields;
}

MHD_Result queue_reply(MHD_Connection* connection, HttpReply reply) {
    MHD_Response* response =
        MHD_create_response_from_buffer(reply.body.size(), reply.body.data(), MHD_RESPMEM_MUST_COPY);
    if (response == nullptr) {
        return MHD_NO;
    }
    reply.headers.emplace("Content-Type", reply.type);
    for (const auto& [name, value] : reply.headers) {
        MHD_add_response_header(response, name.c_str(), value.c_str());
    }
    const MHD_Result queued = MHD_queue_response(connection, reply.status, response);
    MHD_destroy_response(response);
    return queued;
}

} // namespace

// libmicrohttpd's daemon, and the state that its callbacks share.
class HttpServer::Loop {
public:
    Loop(Handler handler, uint16_t port) : handler_(std::move(handler)), port_(port) {}
    Loop(const Loop&) = delete;
    Loop& operator=(const Loop&) = delete;

    ~Loop() {
        // The library may not be stopped while a connection is suspended.
        std::unique_lock lock(mutex_);
        is_stopping_ = true;
        work_ended_.wait(lock, [this] { return working_ == 0; });
        lock.unlock();
        if (daemon_ != nullptr) {
            MHD_stop_daemon(daemon_);
        }
    }

    /// The library takes the socket over.
    [[nodiscard]] bool start(int listener) {
        const MHD_AccessHandlerCallback on_request = [](void* loop, MHD_Connection* connection,
                                                        const char* path, const char* method, const char*,
                                                        const char*, size_t* body_bytes, void** exchange) {
            // The library calls this for the headers, for each piece of a body, and then once the request is
            // whole.
            if (*exchange == nullptr) {
                *exchange = new Exchange;
                return MHD_YES;
            }
            if (std::exchange(*body_bytes, 0) != 0) {
                return MHD_YES;
            }
            return static_cast<Loop*>(loop)->answer(connection, method, path,
                                                    *static_cast<Exchange*>(*exchange));
        };
        const MHD_RequestCompletedCallback on_end = [](void*, MHD_Connection*, void** exchange,
                                                       MHD_RequestTerminationCode) {
            delete static_cast<Exchange*>(std::exchange(*exchange, nullptr));
        };
        const MHD_NotifyConnectionCallback on_connection = [](void* loop, MHD_Connection* connection, void**,
                                                              MHD_ConnectionNotificationCode event) {
            if (event == MHD_CONNECTION_NOTIFY_STARTED) {
                static_cast<Loop*>(loop)->admit(connection);
            } else {
                std::erase(static_cast<Loop*>(loop)->waiting_, connection);
            }
        };
        // At its own limit the library stops accepting, so that limit is above ours, with room for the
        // connections that are being closed.
        daemon_ = MHD_start_daemon(
            MHD_USE_POLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME, 0, nullptr, nullptr, on_request, this,
            MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT, max_connections + 32,
            MHD_OPTION_CONNECTION_TIMEOUT, idle_timeout_seconds, MHD_OPTION_NOTIFY_COMPLETED, on_end, this,
            MHD_OPTION_NOTIFY_CONNECTION, on_connection, this, MHD_OPTION_END);
        return daemon_ != nullptr;
    }

    [[nodiscard]] uint16_t port() const { return port_; }

private:
    void admit(MHD_Connection* connection) {
        waiting_.push_back(connection);
        const std::lock_guard lock(mutex_);
        if (waiting_.size() + working_ > max_connections) {
            // The library then finds that the connection has ended, and closes it.
            shutdown(MHD_get_connection_info(waiting_.front(), MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
                     SHUT_RDWR);
            waiting_.erase(waiting_.begin());
        }
    }

    MHD_Result answer(MHD_Connection* connection, const char* method, const char* path, Exchange& exchange) {
        std::erase(waiting_, connection);
        if (exchange.worker.joinable()) {
            exchange.worker.join();
        } else {
            Answer given = handler_({method, path, fields_of(connection, MHD_GET_ARGUMENT_KIND),
                                     fields_of(connection, MHD_HEADER_KIND)});
            if (auto* work = std::get_if<std::function<HttpReply()>>(&given)) {
                return begin_work(connection, std::move(*work), exchange);
            }
            exchange.reply = std::get<HttpReply>(std::move(given));
        }
        waiting_.push_back(connection);
        return queue_reply(connection, std::move(exchange.reply));
    }

    /// When the work is done, the library asks for the answer again.
    MHD_Result begin_work(MHD_Connection* connection, std::function<HttpReply()> work, Exchange& exchange) {
        const std::lock_guard lock(mutex_);
        if (is_stopping_) {
            return MHD_NO;
        }
        ++working_;
        MHD_suspend_connection(connection);
        exchange.worker = std::jthread([this, connection, &exchange, make_reply = std::move(work)] {
            exchange.reply = make_reply();
            MHD_resume_connection(connection);
            const std::lock_guard counting(mutex_);
            --working_;
            work_ended_.notify_all();
        });
        return MHD_YES;
    }

    Handler handler_;
    uint16_t port_;
    MHD_Daemon* daemon_ = nullptr;
    /// The connections that wait for their client, in the order of their last requests. Only the polling
    /// thread uses the list.
    std::vector<MHD_Connection*> waiting_;

    std::mutex mutex_;
    std::condition_variable work_ended_;
    size_t working_ = 0;
    bool is_stopping_ = false;
};

std::string_view HttpRequest::header(const std::string& name) const {
    const auto found = headers.find(name);
    return found != headers.end() ? std::string_view(found->second) : std::string_view();
}

std::expected<std::unique_ptr<HttpServer>, std::string>
HttpServer::open(const sockaddr* address, socklen_t address_bytes, Handler handler) {
    // The library would not say why it cannot listen.
    const int listener = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const int on = 1;
    // Both families have the port in the same place.
    sockaddr_in6 bound{};
    socklen_t bound_bytes = sizeof bound;
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(listener, address, address_bytes) != 0 || listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, reinterpret_cast<sockaddr*>(&bound), &bound_bytes) != 0) {
        std::string cause = std::strerror(errno);
        if (listener >= 0) {
            close(listener);
        }
        return std::unexpected(std::move(cause));
    }
    auto loop = std::make_unique<Loop>(std::move(handler), ntohs(bound.sin6_port));
    if (!loop->start(listener)) {
        return std::unexpected(std::string("the HTTP server did not start"));
    }
    return std::unique_ptr<HttpServer>(new HttpServer(std::move(loop)));
}

HttpServer::HttpServer(std::unique_ptr<Loop> loop) : loop_(std::move(loop)) {}

HttpServer::~HttpServer() = default;

uint16_t HttpServer::port() const {
    return loop_->port();
}

} // namespace lpl
