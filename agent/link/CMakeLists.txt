holdfast_part(link
  SOURCES byte_count.cpp connection.cpp dial.cpp group_driver.cpp publishes.cpp key_store.cpp link.cpp master.cpp
          drop_memory.cpp next_key.cpp
          path.cpp port_check.cpp proxy.cpp request_pool.cpp session.cpp socket.cpp subscription.cpp tls.cpp
  USES api failover io resolver wire OpenSSL::SSL
  TESTS drop_watch_test.cpp heartbeats_test.cpp key_store_test.cpp link_test.cpp scripted_master.cpp
        whole_connection_test.cpp window_test.cpp)
