/* Written by ./dev order. What a daemon uses lies together, and so takes fewer pages of memory.
   Whatever no pattern matches is linked as usual. */
SECTIONS {
.text.used : {
/* qemu has no io_uring. */
*(.text.uv__iou_init* .text.uv__io_uring* .text.uv__epoll_ctl*)
/* A first start, a sign-in, a ping and rest */
*Scrt1.o(.text)
*crtbeginS.o(.text)
*libc_nonshared.a:atexit.oS(.text)
*libc_nonshared.a:elf-init.oS(.text)
*libc_nonshared.a:fstat.oS(.text)
*libc_nonshared.a:fstat64.oS(.text)
*libc_nonshared.a:fstatat.oS(.text)
*libc_nonshared.a:lstat.oS(.text)
*libc_nonshared.a:lstat64.oS(.text)
*libc_nonshared.a:pthread_atfork.oS(.text)
*libc_nonshared.a:stat.oS(.text)
*libc_nonshared.a:stat64.oS(.text)
*libcrypto.a:libcrypto-lib-aesni-sha256-x86_64.o(.text)
*libcrypto.a:libcrypto-lib-aesni-x86_64.o(.text)
*libcrypto.a:libcrypto-lib-rsaz-2k-avx512.o(.text)
*libcrypto.a:libcrypto-lib-rsaz-2k-avxifma.o(.text)
*libcrypto.a:libcrypto-lib-rsaz-avx2.o(.text)
*libcrypto.a:libcrypto-lib-sha1-x86_64.o(.text)
*libcrypto.a:libcrypto-lib-sha256-x86_64.o(.text)
*libcrypto.a:libcrypto-lib-x86_64-mont.o(.text)
*libcrypto.a:libcrypto-lib-x86_64-mont5.o(.text)
*libcrypto.a:libcrypto-lib-x86_64cpuid.o(.text)
*(.text.ASN1_A* .text.ASN1_BIT_STRING_free* .text.ASN1_BIT_STRING_it* .text.ASN1_BIT_STRING_new*
.text.ASN1_OB* .text.ASN1_STRING_free* .text.ASN1_STRING_set0* .text.ASN1_STRING_type*
.text.ASN1_TYPE_new* .text.ASN1_TYPE_set .text.ASN1_get* .text.ASN1_item_d2i .text.ASN1_item_d2i_ex*
.text.ASN1_item_ex_new* .text.ASN1_item_free* .text.ASN1_item_new .text.BIG* .text.BIO_clear*
.text.BIO_ctrl .text.BIO_free .text.BIO_get* .text.BIO_meth_new* .text.BIO_meth_set* .text.BIO_new
.text.BIO_new_ex* .text.BIO_new_mem* .text.BIO_puts* .text.BIO_read* .text.BIO_s* .text.BIO_up*
.text.BIO_vsnprintf* .text.BN_B* .text.BN_C* .text.BN_M* .text.BN_abs* .text.BN_add .text.BN_bin*
.text.BN_bn2binpad* .text.BN_bn2lebinpad* .text.BN_bn2nativepad* .text.BN_clear_free* .text.BN_cmp*
.text.BN_copy* .text.BN_div .text.BN_dup* .text.BN_fr* .text.BN_get_flags* .text.BN_is*
.text.BN_lebin* .text.BN_lshift .text.BN_mod_exp_mont .text.BN_mod_exp_mont_consttime*
.text.BN_mod_inverse* .text.BN_mod_mul_montgomery* .text.BN_mul .text.BN_n*
.text.BN_priv_rand_range* .text.BN_rshift* .text.BN_secure* .text.BN_set* .text.BN_sub* .text.BN_u*
.text.BN_with* .text.BN_zero* .text.BUF_MEM_free* .text.BUF_MEM_grow_clean* .text.BUF_MEM_new*
.text.CB* .text.CRYPTO_D* .text.CRYPTO_T* .text.CRYPTO_a* .text.CRYPTO_clear*
.text.CRYPTO_ctr128_encrypt_ctr* .text.CRYPTO_free* .text.CRYPTO_m* .text.CRYPTO_new*
.text.CRYPTO_realloc* .text.CRYPTO_secure_allocated* .text.CRYPTO_secure_clear*
.text.CRYPTO_secure_malloc .text.CRYPTO_secure_zalloc* .text.CRYPTO_str* .text.CRYPTO_zalloc*
.text.DHX_der2dhx_does* .text.DH_der2dh_does* .text.EC_der* .text.ERR_clear* .text.ERR_get_next*
.text.ERR_load_strings_const* .text.ERR_new* .text.ERR_peek_last* .text.ERR_pop* .text.ERR_reason*
.text.ERR_set* .text.ERR_vset* .text.EVP_A* .text.EVP_CIPHER_CTX_free*
.text.EVP_CIPHER_CTX_get_block* .text.EVP_CIPHER_CTX_get_iv* .text.EVP_CIPHER_CTX_get_key*
.text.EVP_CIPHER_CTX_new* .text.EVP_CIPHER_CTX_reset* .text.EVP_CIPHER_CTX_set_padding*
.text.EVP_CIPHER_f* .text.EVP_CIPHER_get0_provider* .text.EVP_CIPHER_get_key*
.text.EVP_CIPHER_get_nid* .text.EVP_CIPHER_get_type* .text.EVP_CIPHER_gettable* .text.EVP_CIPHER_up*
.text.EVP_CipherInit* .text.EVP_CipherUpdate* .text.EVP_Decode* .text.EVP_DecryptUpdate*
.text.EVP_Digest .text.EVP_DigestFinal_ex* .text.EVP_DigestInit_ex* .text.EVP_DigestSign*
.text.EVP_DigestUpdate* .text.EVP_DigestVerify* .text.EVP_EN* .text.EVP_EncryptUpdate*
.text.EVP_KEYM* .text.EVP_MAC_CTX_free* .text.EVP_MAC_CTX_get_mac* .text.EVP_MAC_CTX_new*
.text.EVP_MAC_f* .text.EVP_MAC_init* .text.EVP_MAC_up* .text.EVP_MD_CTX_clear*
.text.EVP_MD_CTX_copy_ex* .text.EVP_MD_CTX_free* .text.EVP_MD_CTX_get_size*
.text.EVP_MD_CTX_gettable* .text.EVP_MD_CTX_new* .text.EVP_MD_CTX_reset* .text.EVP_MD_CTX_set_flags*
.text.EVP_MD_CTX_test* .text.EVP_MD_f* .text.EVP_MD_get0_name* .text.EVP_MD_get_* .text.EVP_MD_is*
.text.EVP_MD_up* .text.EVP_MD_xof* .text.EVP_PKEY_CTX_ctrl* .text.EVP_PKEY_CTX_dup*
.text.EVP_PKEY_CTX_free* .text.EVP_PKEY_CTX_is* .text.EVP_PKEY_CTX_new*
.text.EVP_PKEY_CTX_set_params* .text.EVP_PKEY_CTX_set_rsa_oaep* .text.EVP_PKEY_CTX_set_rsa_padding*
.text.EVP_PKEY_CTX_settable* .text.EVP_PKEY_as* .text.EVP_PKEY_decrypt* .text.EVP_PKEY_encrypt*
.text.EVP_PKEY_eq* .text.EVP_PKEY_free* .text.EVP_PKEY_get1_R* .text.EVP_PKEY_get_bn*
.text.EVP_PKEY_get_params* .text.EVP_PKEY_get_size* .text.EVP_PKEY_is* .text.EVP_PKEY_new
.text.EVP_PKEY_set_type* .text.EVP_PKEY_sign* .text.EVP_PKEY_type* .text.EVP_PKEY_up*
.text.EVP_PKEY_verify_recover* .text.EVP_Q_digest* .text.EVP_R* .text.EVP_SI* .text.EVP_a*
.text.EVP_blake* .text.EVP_chacha* .text.EVP_get_digestbyname* .text.EVP_md5* .text.EVP_sha*
.text.HM* .text.IN* .text.MO* .text.OBJ_NAME_add* .text.OBJ_NAME_do* .text.OBJ_NAME_get*
.text.OBJ_NAME_init* .text.OBJ_bsearch_ .text.OBJ_get* .text.OBJ_ln* .text.OBJ_nid* .text.OBJ_obj*
.text.OBJ_sn* .text.OPENSSL_LH_doall* .text.OPENSSL_LH_error* .text.OPENSSL_LH_flush*
.text.OPENSSL_LH_insert* .text.OPENSSL_LH_n* .text.OPENSSL_LH_retrieve* .text.OPENSSL_LH_s*
.text.OPENSSL_c* .text.OPENSSL_init_crypto* .text.OPENSSL_sk* .text.OPENSSL_strcasecmp*
.text.OPENSSL_strlcpy* .text.OPENSSL_strn* .text.OSSL_DE* .text.OSSL_ERR_STATE_new*
.text.OSSL_PARAM_construct* .text.OSSL_PARAM_get_B* .text.OSSL_PARAM_get_int*
.text.OSSL_PARAM_get_octet_string .text.OSSL_PARAM_get_time* .text.OSSL_PARAM_get_uint
.text.OSSL_PARAM_get_uint3* .text.OSSL_PARAM_get_utf* .text.OSSL_PARAM_locate*
.text.OSSL_PARAM_modified* .text.OSSL_PARAM_set_B* .text.OSSL_PARAM_set_int
.text.OSSL_PARAM_set_int3* .text.OSSL_PARAM_set_size* .text.OSSL_PARAM_set_uint*
.text.OSSL_PROVIDER_get0_provider* .text.PEM_read_bio .text.PEM_read_bio_ex* .text.PKCS1_*
.text.Private* .text.RAND_bytes_ex* .text.RAND_priv* .text.RSA_P* .text.RSA_bits* .text.RSA_clear*
.text.RSA_der* .text.RSA_free* .text.RSA_get0_e* .text.RSA_get0_key* .text.RSA_get0_n*
.text.RSA_get_* .text.RSA_new* .text.RSA_padding_add_PKCS1_type* .text.RSA_padding_add_none*
.text.RSA_padding_check_PKCS1_OAEP_mgf* .text.RSA_padding_check_PKCS1_type_1* .text.RSA_pkey*
.text.RSA_private* .text.RSA_public* .text.RSA_security* .text.RSA_set_flags* .text.RSA_setup*
.text.RSA_sign .text.RSA_size* .text.RSA_test* .text.RSA_up* .text.RSA_verify .text.SHA1*
.text.SHA25* .text.Subject* .text.X509_ALGOR_free* .text.X509_ALGOR_get* .text.X509_ALGOR_it*
.text.X509_ALGOR_new* .text.X509_ATTRIBUTE_free* .text.X509_PUBKEY_free* .text.X509_PUBKEY_get*
.text._ZL22* .text._ZN12_GLOBAL__N_113constant* .text._ZN2tl6detail18expected_copy_baseIv*
.text._ZN2tl6detail18expected_move* .text._ZN2tl6detail21expected*
.text._ZN2tl6detail24expected_operations_baseIN8holdfast6python*
.text._ZN2tl6detail24expected_operations_baseINSt*
.text._ZN2tl6detail24expected_operations_baseIvN8holdfast5ErrorEE6assignIN* .text._ZN2tl8expected*
.text._ZN3CLI10ConfigBase* .text._ZN3CLI13Type* .text._ZN3CLI14Failure* .text._ZN3CLI3App10*
.text._ZN3CLI3App12* .text._ZN3CLI3App13_parse* .text._ZN3CLI3App13set*
.text._ZN3CLI3App15_process_extrasEv* .text._ZN3CLI3App16increment* .text._ZN3CLI3App18*
.text._ZN3CLI3App19get* .text._ZN3CLI3App20_process* .text._ZN3CLI3App21* .text._ZN3CLI3App6*
.text._ZN3CLI3App8* .text._ZN3CLI3AppC* .text._ZN3CLI3AppD* .text._ZN3CLI5Range*
.text._ZN3CLI6Option* .text._ZN3CLI6detail10split* .text._ZN3CLI6detail11find*
.text._ZN3CLI6detail11split* .text._ZN3CLI6detail13I* .text._ZN3CLI6detail16checked*
.text._ZN3CLI6detail16valid* .text._ZN3CLI6detail17valid* .text._ZN3CLI6detail21Existing*
.text._ZN3CLI6detail24Escaped* .text._ZN3CLI6detail24Nonexistent* .text._ZN3CLI6detail26*
.text._ZN3CLI6detail4* .text._ZN3CLI6detail5ltrim* .text._ZN3CLI6detail5rtrim*
.text._ZN3CLI6detail9trim* .text._ZN3CLI9* .text._ZN3fmt3v1019basic_memory_bufferIcLm500ESaIcEE1*
.text._ZN4YAML10* .text._ZN4YAML12Is* .text._ZN4YAML15SingleDocParser10*
.text._ZN4YAML15SingleDocParser14HandleBlock* .text._ZN4YAML15SingleDocParser14HandleDocument*
.text._ZN4YAML15SingleDocParser15* .text._ZN4YAML15SingleDocParser9*
.text._ZN4YAML15SingleDocParserC* .text._ZN4YAML15SingleDocParserD* .text._ZN4YAML3Exp10*
.text._ZN4YAML3Exp11Plain* .text._ZN4YAML3Exp12Blank* .text._ZN4YAML3Exp12Doc* .text._ZN4YAML3Exp13*
.text._ZN4YAML3Exp3Key* .text._ZN4YAML3Exp3Tab* .text._ZN4YAML3Exp5B* .text._ZN4YAML3Exp5Value*
.text._ZN4YAML3Exp6Doc* .text._ZN4YAML3Exp7* .text._ZN4YAML3Exp8Doc* .text._ZN4YAML3Exp9End*
.text._ZN4YAML5* .text._ZN4YAML6Parser15Parse* .text._ZN4YAML6Parser18HandleNext*
.text._ZN4YAML6Parser4* .text._ZN4YAML6ParserC* .text._ZN4YAML6ParserD* .text._ZN4YAML6Stream*
.text._ZN4YAML7Scanner11Start* .text._ZN4YAML7Scanner12Push* .text._ZN4YAML7Scanner13Pop*
.text._ZN4YAML7Scanner13ScanNext* .text._ZN4YAML7Scanner15Pop* .text._ZN4YAML7Scanner15ScanPlain*
.text._ZN4YAML7Scanner15ScanTo* .text._ZN4YAML7Scanner15Verify* .text._ZN4YAML7Scanner16Pop*
.text._ZN4YAML7Scanner19Ensure* .text._ZN4YAML7Scanner2* .text._ZN4YAML7Scanner3pop*
.text._ZN4YAML7Scanner4peek* .text._ZN4YAML7Scanner5empty* .text._ZN4YAML7Scanner9*
.text._ZN4YAML7ScannerC* .text._ZN4YAML7ScannerD* .text._ZN4YAMLnt* .text._ZN4YAMLor*
.text._ZN4YAMLpl* .text._ZN4toml2v32ex5parse* .text._ZN4toml2v33key*
.text._ZN4toml2v34impl11utf8_readerISt17basic_string_viewIcSt11char_traitsIcEEE9read*
.text._ZN4toml2v34impl13is* .text._ZN4toml2v34impl16parse* .text._ZN4toml2v34impl19is*
.text._ZN4toml2v34impl20utf* .text._ZN4toml2v34impl24is* .text._ZN4toml2v34impl27is*
.text._ZN4toml2v34impl7impl_ex6parser11parse_value* .text._ZN4toml2v34impl7impl_ex6parser12parse*
.text._ZN4toml2v34impl7impl_ex6parser15consume* .text._ZN4toml2v34impl7impl_ex6parser15start*
.text._ZN4toml2v34impl7impl_ex6parser18consume* .text._ZN4toml2v34impl7impl_ex6parser18parse_basic*
.text._ZN4toml2v34impl7impl_ex6parser18update* .text._ZN4toml2v34impl7impl_ex6parser22parse*
.text._ZN4toml2v34impl7impl_ex6parser26consume* .text._ZN4toml2v34impl7impl_ex6parser3*
.text._ZN4toml2v34impl7impl_ex6parser7* .text._ZN4toml2v34impl7impl_ex6parser9parse*
.text._ZN4toml2v34impl8is* .text._ZN4toml2v34node* .text._ZN4toml2v35table11lower*
.text._ZN4toml2v35table16insert* .text._ZN4toml2v35tableC* .text._ZN4toml2v35tableD*
.text._ZN4toml2v35valueINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEED*
.text._ZN6spdlog17pattern_formatter1* .text._ZN6spdlog17pattern_formatterC*
.text._ZN6spdlog17pattern_formatterD*
.text._ZN6spdlog5sinks16stdout_sink_baseINS_7details17console_nullmutexEE11set*
.text._ZN6spdlog5sinks16stdout_sink_baseINS_7details17console_nullmutexEE5flush*
.text._ZN6spdlog5sinks9base* .text._ZN6spdlog7details14full_formatterD* .text._ZN7msgpack2v16detail*
.text._ZN7msgpack2v16packerIN8holdfast4wire12_GLOBAL__N_16PackerEE1*
.text._ZN7msgpack2v16packerIN8holdfast4wire12_GLOBAL__N_16PackerEE8pack_bin*
.text._ZN7msgpack2v36detail7contextINS1_12parse_helperIN8holdfast4wire12_GLOBAL__N_112*
.text._ZN7msgpack2v36detail7contextINS1_12parse_helperIN8holdfast4wire12_GLOBAL__N_17*
.text._ZN7msgpack2v36detail7contextINS1_12parse_helperINS* .text._ZN8holdfast10R*
.text._ZN8holdfast10TrialLayer1* .text._ZN8holdfast10TrialLayer4join*
.text._ZN8holdfast10TrialLayer5trust* .text._ZN8holdfast10TrialLayer5visit*
.text._ZN8holdfast10TrialLayer6report* .text._ZN8holdfast10TrialLayer9*
.text._ZN8holdfast10TrialLayerC* .text._ZN8holdfast10fail_errnoIJA13* .text._ZN8holdfast10run*
.text._ZN8holdfast10to* .text._ZN8holdfast11job* .text._ZN8holdfast11modified*
.text._ZN8holdfast11path* .text._ZN8holdfast12Announcement* .text._ZN8holdfast12_GLOBAL__N_110is*
.text._ZN8holdfast12_GLOBAL__N_110open* .text._ZN8holdfast12_GLOBAL__N_112hook*
.text._ZN8holdfast12_GLOBAL__N_112install* .text._ZN8holdfast12_GLOBAL__N_112memory*
.text._ZN8holdfast12_GLOBAL__N_112number* .text._ZN8holdfast12_GLOBAL__N_113configure*
.text._ZN8holdfast12_GLOBAL__N_115metrics* .text._ZN8holdfast12_GLOBAL__N_117configured*
.text._ZN8holdfast12_GLOBAL__N_12* .text._ZN8holdfast12_GLOBAL__N_16Daemon11keep*
.text._ZN8holdfast12_GLOBAL__N_16Daemon19ask* .text._ZN8holdfast12_GLOBAL__N_16DaemonC*
.text._ZN8holdfast12_GLOBAL__N_16is* .text._ZN8holdfast12_GLOBAL__N_19record*
.text._ZN8holdfast12from* .text._ZN8holdfast12link* .text._ZN8holdfast12process*
.text._ZN8holdfast12replace* .text._ZN8holdfast12system* .text._ZN8holdfast13IdentityClaim4take*
.text._ZN8holdfast13IdentityClaim8announce* .text._ZN8holdfast13IdentityClaimC*
.text._ZN8holdfast13IdentityClaimD* .text._ZN8holdfast13OperatorTools1*
.text._ZN8holdfast13OperatorTools5Parts4look* .text._ZN8holdfast13OperatorTools5Parts6listen*
.text._ZN8holdfast13OperatorTools5Parts9look* .text._ZN8holdfast13parse* .text._ZN8holdfast13spool*
.text._ZN8holdfast14list* .text._ZN8holdfast14minion* .text._ZN8holdfast14obey*
.text._ZN8holdfast14python* .text._ZN8holdfast14sync* .text._ZN8holdfast15*
.text._ZN8holdfast16make* .text._ZN8holdfast16parent* .text._ZN8holdfast17*
.text._ZN8holdfast18protect* .text._ZN8holdfast20utf* .text._ZN8holdfast2io12_GLOBAL__N_11*
.text._ZN8holdfast2io12_GLOBAL__N_16Launch* .text._ZN8holdfast2io12_GLOBAL__N_16Reaper2*
.text._ZN8holdfast2io12_GLOBAL__N_19PollBlock5ready* .text._ZN8holdfast2io12_GLOBAL__N_19c*
.text._ZN8holdfast2io14* .text._ZN8holdfast2io15peer* .text._ZN8holdfast2io16*
.text._ZN8holdfast2io17child* .text._ZN8holdfast2io4LoopC* .text._ZN8holdfast2io4Poll*
.text._ZN8holdfast2io5* .text._ZN8holdfast2io6* .text._ZN8holdfast2io7Inotify3add*
.text._ZN8holdfast2io7InotifyC* .text._ZN8holdfast2io7Mailbox* .text._ZN8holdfast2io7Process*
.text._ZN8holdfast2io8* .text._ZN8holdfast2io9File* .text._ZN8holdfast3api*
.text._ZN8holdfast3catIJA13* .text._ZN8holdfast3catIJA14_cN* .text._ZN8holdfast3catIJA20*
.text._ZN8holdfast3catIJA24_cN* .text._ZN8holdfast3catIJA27* .text._ZN8holdfast3catIJA2_cSt*
.text._ZN8holdfast3catIJA33* .text._ZN8holdfast3catIJA4* .text._ZN8holdfast3catIJA7*
.text._ZN8holdfast3catIJA9*
.text._ZN8holdfast3catIJNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEA2_c*
.text._ZN8holdfast3catIJNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEA3*
.text._ZN8holdfast3catIJNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEA6*
.text._ZN8holdfast3catIJNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEP*
.text._ZN8holdfast3catIJNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt17basic_string_viewIcS4_EA6*
.text._ZN8holdfast3catIJNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt17basic_string_viewIcS4_EE*
.text._ZN8holdfast3catIJNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEcSt*
.text._ZN8holdfast3catIJPKcA1*
.text._ZN8holdfast3catIJSt17basic_string_viewIcSt11char_traitsIcEEA3_cE*
.text._ZN8holdfast3catIJSt17basic_string_viewIcSt11char_traitsIcEEA3_cN*
.text._ZN8holdfast3catIJSt17basic_string_viewIcSt11char_traitsIcEEc* .text._ZN8holdfast3catIJdE*
.text._ZN8holdfast3catIJi* .text._ZN8holdfast3catIJlE* .text._ZN8holdfast3cli11expand*
.text._ZN8holdfast3cli12_GLOBAL__N_110list* .text._ZN8holdfast3cli12_GLOBAL__N_110run*
.text._ZN8holdfast3cli12_GLOBAL__N_110send* .text._ZN8holdfast3cli12_GLOBAL__N_111level*
.text._ZN8holdfast3cli12_GLOBAL__N_111run* .text._ZN8holdfast3cli12_GLOBAL__N_112list*
.text._ZN8holdfast3cli12_GLOBAL__N_112r* .text._ZN8holdfast3cli12_GLOBAL__N_112show_message*
.text._ZN8holdfast3cli12_GLOBAL__N_112version* .text._ZN8holdfast3cli12_GLOBAL__N_112watch*
.text._ZN8holdfast3cli12_GLOBAL__N_113add* .text._ZN8holdfast3cli12_GLOBAL__N_113drop*
.text._ZN8holdfast3cli12_GLOBAL__N_116from* .text._ZN8holdfast3cli12_GLOBAL__N_116spool*
.text._ZN8holdfast3cli12_GLOBAL__N_118add* .text._ZN8holdfast3cli12_GLOBAL__N_18*
.text._ZN8holdfast3cli12_GLOBAL__N_19list* .text._ZN8holdfast3cli12_GLOBAL__N_19run*
.text._ZN8holdfast3cli12format* .text._ZN8holdfast3cli13adopt* .text._ZN8holdfast3cli13exit*
.text._ZN8holdfast3cli15named* .text._ZN8holdfast3cli17common* .text._ZN8holdfast3cli5paint*
.text._ZN8holdfast3cli7Command* .text._ZN8holdfast3cli8* .text._ZN8holdfast3cli9*
.text._ZN8holdfast3log11parse* .text._ZN8holdfast3log12_GLOBAL__N_16*
.text._ZN8holdfast3log12_GLOBAL__N_18FileSink6* .text._ZN8holdfast3log12_GLOBAL__N_19QueueSink1*
.text._ZN8holdfast3log12_GLOBAL__N_19QueueSink3aim* .text._ZN8holdfast3log12_GLOBAL__N_19QueueSink4*
.text._ZN8holdfast3log12_GLOBAL__N_19QueueSink5drain*
.text._ZN8holdfast3log12_GLOBAL__N_19QueueSink6submit*
.text._ZN8holdfast3log12_GLOBAL__N_19QueueSink7deliver* .text._ZN8holdfast3log2atIJA10_cSt*
.text._ZN8holdfast3log2atIJA12* .text._ZN8holdfast3log2atIJA15_cN* .text._ZN8holdfast3log4*
.text._ZN8holdfast3log7enabled* .text._ZN8holdfast3log9configure* .text._ZN8holdfast4failIJA28*
.text._ZN8holdfast4failIJA2_c* .text._ZN8holdfast4failIJA4* .text._ZN8holdfast4jobs10timeout*
.text._ZN8holdfast4jobs11ResultFiles4Pass3run* .text._ZN8holdfast4jobs11ResultFiles4PassD*
.text._ZN8holdfast4jobs11ResultFiles4look* .text._ZN8holdfast4jobs11ResultFiles7discard*
.text._ZN8holdfast4jobs11ResultFiles8conclude* .text._ZN8holdfast4jobs11ResultFiles9Callbacks*
.text._ZN8holdfast4jobs11RunningJobs14set* .text._ZN8holdfast4jobs11RunningJobs4*
.text._ZN8holdfast4jobs11RunningJobs6answer* .text._ZN8holdfast4jobs11RunningJobs7noticed*
.text._ZN8holdfast4jobs11is* .text._ZN8holdfast4jobs12_GLOBAL__N_110log*
.text._ZN8holdfast4jobs12_GLOBAL__N_113lifetime* .text._ZN8holdfast4jobs12_GLOBAL__N_15names*
.text._ZN8holdfast4jobs12_GLOBAL__N_18names* .text._ZN8holdfast4jobs12_GLOBAL__N_19memory*
.text._ZN8holdfast4jobs12_GLOBAL__N_19plan_true* .text._ZN8holdfast4jobs12_GLOBAL__N_19time*
.text._ZN8holdfast4jobs12_GLOBAL__N_19words* .text._ZN8holdfast4jobs12list*
.text._ZN8holdfast4jobs12runs* .text._ZN8holdfast4jobs3* .text._ZN8holdfast4jobs6Action*
.text._ZN8holdfast4jobs6Intake4take* .text._ZN8holdfast4jobs6Intake5OfferC2EO*
.text._ZN8holdfast4jobs6Intake5OfferD* .text._ZN8holdfast4jobs6Intake5admit*
.text._ZN8holdfast4jobs6Intake5judge* .text._ZN8holdfast4jobs6Intake7advance*
.text._ZN8holdfast4jobs6Report* .text._ZN8holdfast4jobs7Attempt* .text._ZN8holdfast4jobs7Options*
.text._ZN8holdfast4jobs8Executor10cancel* .text._ZN8holdfast4jobs8Executor5drain*
.text._ZN8holdfast4jobs8Executor5track* .text._ZN8holdfast4jobs8Executor6let*
.text._ZN8holdfast4jobs8Executor6submit* .text._ZN8holdfast4jobs8Executor7Process*
.text._ZN8holdfast4jobs8Executor7advance* .text._ZN8holdfast4jobs8plan*
.text._ZN8holdfast4jobs8stage* .text._ZN8holdfast4jobs9Announcer17send*
.text._ZN8holdfast4jobs9Announcer7advance* .text._ZN8holdfast4jobs9Lifecycle14handle*
.text._ZN8holdfast4jobs9Lifecycle3* .text._ZN8holdfast4jobs9Lifecycle5count*
.text._ZN8holdfast4jobs9Lifecycle7advance* .text._ZN8holdfast4jobs9Lifecycle8schedule*
.text._ZN8holdfast4jobs9ProcWatch1* .text._ZN8holdfast4jobs9ProcWatch5watch*
.text._ZN8holdfast4join* .text._ZN8holdfast4link10Connection10*
.text._ZN8holdfast4link10Connection12become* .text._ZN8holdfast4link10Connection13sleep*
.text._ZN8holdfast4link10Connection4* .text._ZN8holdfast4link10Connection5greet*
.text._ZN8holdfast4link10Connection7reached* .text._ZN8holdfast4link10Connection8received*
.text._ZN8holdfast4link10Connection8transmit* .text._ZN8holdfast4link10Connection9Callbacks*
.text._ZN8holdfast4link10Connection9subscribe* .text._ZN8holdfast4link10ConnectionC*
.text._ZN8holdfast4link10DropMemory4keep* .text._ZN8holdfast4link10Key*
.text._ZN8holdfast4link10Master* .text._ZN8holdfast4link11Group*
.text._ZN8holdfast4link11RequestPool14schedule* .text._ZN8holdfast4link11RequestPool4*
.text._ZN8holdfast4link11RequestPool6submit* .text._ZN8holdfast4link11RequestPool8*
.text._ZN8holdfast4link11RequestPool9* .text._ZN8holdfast4link12Subscription*
.text._ZN8holdfast4link12_GLOBAL__N_113public* .text._ZN8holdfast4link12_GLOBAL__N_18terms*
.text._ZN8holdfast4link13* .text._ZN8holdfast4link4Dial1* .text._ZN8holdfast4link4Dial5judge*
.text._ZN8holdfast4link4Dial6* .text._ZN8holdfast4link4Dial7* .text._ZN8holdfast4link4Link10keep*
.text._ZN8holdfast4link4Link12* .text._ZN8holdfast4link4Link19watch* .text._ZN8holdfast4link4Link4*
.text._ZN8holdfast4link4Link7request* .text._ZN8holdfast4link4Link9Callbacks*
.text._ZN8holdfast4link4Path13probe* .text._ZN8holdfast4link4Path16echo*
.text._ZN8holdfast4link4Path19heard* .text._ZN8holdfast4link4Path5enter*
.text._ZN8holdfast4link4Path5heard* .text._ZN8holdfast4link4Path5prove*
.text._ZN8holdfast4link4Path6* .text._ZN8holdfast4link4Path7sign*
.text._ZN8holdfast4link4Path8received* .text._ZN8holdfast4link4Path9Callbacks*
.text._ZN8holdfast4link4Path9subscribe* .text._ZN8holdfast4link4PathC* .text._ZN8holdfast4link4Peer*
.text._ZN8holdfast4link6Master1* .text._ZN8holdfast4link6Master4bury*
.text._ZN8holdfast4link6Master7abandon* .text._ZN8holdfast4link6Master9*
.text._ZN8holdfast4link6Window* .text._ZN8holdfast4link7ContextC* .text._ZN8holdfast4link7Options*
.text._ZN8holdfast4link7Session12send* .text._ZN8holdfast4link7Session14finish*
.text._ZN8holdfast4link7Session6finish* .text._ZN8holdfast4link7Session7*
.text._ZN8holdfast4link7Session8add* .text._ZN8holdfast4link7Session9* .text._ZN8holdfast4link8Dial*
.text._ZN8holdfast4link8Exchange* .text._ZN8holdfast4link8KeyStore1*
.text._ZN8holdfast4link8KeyStore5* .text._ZN8holdfast4link8KeyStoreC* .text._ZN8holdfast4link9Byte*
.text._ZN8holdfast4link9Group* .text._ZN8holdfast4link9Publishes4take*
.text._ZN8holdfast4link9Publishes5drain* .text._ZN8holdfast4trim* .text._ZN8holdfast4wire10*
.text._ZN8holdfast4wire11Credentials* .text._ZN8holdfast4wire11KeyExchange4*
.text._ZN8holdfast4wire11context* .text._ZN8holdfast4wire11pack* .text._ZN8holdfast4wire12Serial*
.text._ZN8holdfast4wire12_GLOBAL__N_110big* .text._ZN8holdfast4wire12_GLOBAL__N_110decode*
.text._ZN8holdfast4wire12_GLOBAL__N_110run* .text._ZN8holdfast4wire12_GLOBAL__N_110x*
.text._ZN8holdfast4wire12_GLOBAL__N_111Shape* .text._ZN8holdfast4wire12_GLOBAL__N_111first*
.text._ZN8holdfast4wire12_GLOBAL__N_112* .text._ZN8holdfast4wire12_GLOBAL__N_113modulus*
.text._ZN8holdfast4wire12_GLOBAL__N_113trial* .text._ZN8holdfast4wire12_GLOBAL__N_115begin*
.text._ZN8holdfast4wire12_GLOBAL__N_14* .text._ZN8holdfast4wire12_GLOBAL__N_16*
.text._ZN8holdfast4wire12_GLOBAL__N_17Checker* .text._ZN8holdfast4wire12_GLOBAL__N_17type*
.text._ZN8holdfast4wire12_GLOBAL__N_19transform* .text._ZN8holdfast4wire12openssl*
.text._ZN8holdfast4wire12random* .text._ZN8holdfast4wire12seal* .text._ZN8holdfast4wire13*
.text._ZN8holdfast4wire15unpack* .text._ZN8holdfast4wire16sha* .text._ZN8holdfast4wire4pack*
.text._ZN8holdfast4wire5* .text._ZN8holdfast4wire6* .text._ZN8holdfast4wire7*
.text._ZN8holdfast4wire8* .text._ZN8holdfast4wire9Public*
.text._ZN8holdfast4wire9salt_nameB5cxx11ENS0_1*
.text._ZN8holdfast4wire9salt_nameB5cxx11ENS0_7Signing* .text._ZN8holdfast4wire9to*
.text._ZN8holdfast5Error* .text._ZN8holdfast5Value* .text._ZN8holdfast5guard10Supervisor*
.text._ZN8holdfast5guard6Places* .text._ZN8holdfast5hooks11* .text._ZN8holdfast5hooks5Hooks5*
.text._ZN8holdfast5hooks5Hooks7enqueue* .text._ZN8holdfast5hooks5Hooks8run*
.text._ZN8holdfast5match11is* .text._ZN8holdfast5match12_GLOBAL__N_112term*
.text._ZN8holdfast5match12_GLOBAL__N_114take* .text._ZN8holdfast5match12glob*
.text._ZN8holdfast5split* .text._ZN8holdfast5spool10DiskThread3run*
.text._ZN8holdfast5spool10DiskThread6Shared1* .text._ZN8holdfast5spool10DiskThread8*
.text._ZN8holdfast5spool10MissedJobs5clear* .text._ZN8holdfast5spool10MissedJobs7discard*
.text._ZN8holdfast5spool10MissedJobsC* .text._ZN8holdfast5spool10moment*
.text._ZN8holdfast5spool12_GLOBAL__N_118touch* .text._ZN8holdfast5spool14offline_events12*
.text._ZN8holdfast5spool14offline_events4read* .text._ZN8holdfast5spool5Spool4Impl1*
.text._ZN8holdfast5spool5Spool4Impl2* .text._ZN8holdfast5spool5Spool4Impl8carry*
.text._ZN8holdfast5spool5Store15unfinished* .text._ZN8holdfast5spool5Store5begin*
.text._ZN8holdfast5spool5Store6* .text._ZN8holdfast5spool5Store7Options*
.text._ZN8holdfast5spool5Store8backlogs* .text._ZN8holdfast5spool5Store8each*
.text._ZN8holdfast5spool5StoreC* .text._ZN8holdfast5spool6JobKeyC* .text._ZN8holdfast5spool6JobKeyD*
.text._ZN8holdfast5spool6S* .text._ZN8holdfast5spool6ledger10unfinished*
.text._ZN8holdfast5spool6outbox12_GLOBAL__N_19make*
.text._ZN8holdfast5spool6outbox12_GLOBAL__N_19totals* .text._ZN8holdfast5spool6outbox16apply*
.text._ZN8holdfast5spool7Figures* .text._ZN8holdfast5spool7Options*
.text._ZN8holdfast5spool7Storage15* .text._ZN8holdfast5spool7Storage2*
.text._ZN8holdfast5spool7Storage6select* .text._ZN8holdfast5spool7Storage7Options*
.text._ZN8holdfast5spool7Storage7attempt* .text._ZN8holdfast5spool7Storage8backlogs*
.text._ZN8holdfast5spool7Storage8transact* .text._ZN8holdfast5spool7Storage9open*
.text._ZN8holdfast5spool8Database3run* .text._ZN8holdfast5spool8Database5check*
.text._ZN8holdfast5spool8Database5query* .text._ZN8holdfast5spool8Database6script*
.text._ZN8holdfast5spool8Database7integer* .text._ZN8holdfast5spool8Database8rollback*
.text._ZN8holdfast5spool8Uploader4pump* .text._ZN8holdfast5spool9Selection*
.text._ZN8holdfast5trial11* .text._ZN8holdfast5trial12_GLOBAL__N_114restore*
.text._ZN8holdfast5trial12_GLOBAL__N_116digests* .text._ZN8holdfast5trial12_GLOBAL__N_119connection*
.text._ZN8holdfast5trial12_GLOBAL__N_17copy* .text._ZN8holdfast5trial12_GLOBAL__N_19digest*
.text._ZN8holdfast5trial14last* .text._ZN8holdfast5trial15ConnectionTrial12note*
.text._ZN8holdfast5trial15ConnectionTrial14config* .text._ZN8holdfast5trial15ConnectionTrial4seen*
.text._ZN8holdfast5trial15ConnectionTrial5prove* .text._ZN8holdfast5trial15ConnectionTrial6accept*
.text._ZN8holdfast5trial15ConnectionTrial7advance*
.text._ZN8holdfast5trial15ConnectionTrial9Callbacks* .text._ZN8holdfast5trial15ConnectionTrialC*
.text._ZN8holdfast5trial6Driver5drain* .text._ZN8holdfast5trial6Driver9*
.text._ZN8holdfast5trial6DriverC* .text._ZN8holdfast5trial7ChangesD*
.text._ZN8holdfast5trial8Accepted* .text._ZN8holdfast6Random* .text._ZN8holdfast6Source1*
.text._ZN8holdfast6Source7prepend* .text._ZN8holdfast6SourceC2EN* .text._ZN8holdfast6SourceC2EO*
.text._ZN8holdfast6SourceD* .text._ZN8holdfast6Sourcea* .text._ZN8holdfast6config10*
.text._ZN8holdfast6config11find* .text._ZN8holdfast6config12_GLOBAL__N_110is*
.text._ZN8holdfast6config12_GLOBAL__N_110known*
.text._ZN8holdfast6config12_GLOBAL__N_111TreeBuilder1*
.text._ZN8holdfast6config12_GLOBAL__N_111TreeBuilder3*
.text._ZN8holdfast6config12_GLOBAL__N_111TreeBuilder4*
.text._ZN8holdfast6config12_GLOBAL__N_111TreeBuilder5begin*
.text._ZN8holdfast6config12_GLOBAL__N_111TreeBuilder6charge*
.text._ZN8holdfast6config12_GLOBAL__N_111TreeBuilder8*
.text._ZN8holdfast6config12_GLOBAL__N_111TreeBuilderD2*
.text._ZN8holdfast6config12_GLOBAL__N_111expect*
.text._ZN8holdfast6config12_GLOBAL__N_111sexagesimal* .text._ZN8holdfast6config12_GLOBAL__N_111take*
.text._ZN8holdfast6config12_GLOBAL__N_112Source* .text._ZN8holdfast6config12_GLOBAL__N_112combine*
.text._ZN8holdfast6config12_GLOBAL__N_112replace* .text._ZN8holdfast6config12_GLOBAL__N_113parse*
.text._ZN8holdfast6config12_GLOBAL__N_114Settings* .text._ZN8holdfast6config12_GLOBAL__N_114d*
.text._ZN8holdfast6config12_GLOBAL__N_114is* .text._ZN8holdfast6config12_GLOBAL__N_114load*
.text._ZN8holdfast6config12_GLOBAL__N_114read* .text._ZN8holdfast6config12_GLOBAL__N_115usual*
.text._ZN8holdfast6config12_GLOBAL__N_117failback* .text._ZN8holdfast6config12_GLOBAL__N_119without*
.text._ZN8holdfast6config12_GLOBAL__N_12* .text._ZN8holdfast6config12_GLOBAL__N_16row*
.text._ZN8holdfast6config12_GLOBAL__N_17made* .text._ZN8holdfast6config12_GLOBAL__N_18Coercion1*
.text._ZN8holdfast6config12_GLOBAL__N_18Coercion6result*
.text._ZN8holdfast6config12_GLOBAL__N_18Coercion7as*
.text._ZN8holdfast6config12_GLOBAL__N_18signpost* .text._ZN8holdfast6config12_GLOBAL__N_19*
.text._ZN8holdfast6config12find* .text._ZN8holdfast6config12is* .text._ZN8holdfast6config12p*
.text._ZN8holdfast6config12re* .text._ZN8holdfast6config13find* .text._ZN8holdfast6config13is*
.text._ZN8holdfast6config13re* .text._ZN8holdfast6config13trust* .text._ZN8holdfast6config14find*
.text._ZN8holdfast6config14read* .text._ZN8holdfast6config15* .text._ZN8holdfast6config17groups*
.text._ZN8holdfast6config21check* .text._ZN8holdfast6config23without* .text._ZN8holdfast6config4*
.text._ZN8holdfast6config5Group* .text._ZN8holdfast6config5PathsC2Ev*
.text._ZN8holdfast6config5PathsD* .text._ZN8holdfast6config5Pathsa* .text._ZN8holdfast6config5Proxy*
.text._ZN8holdfast6config5areas* .text._ZN8holdfast6config6Config4*
.text._ZN8holdfast6config6ConfigC* .text._ZN8holdfast6config6ConfigD*
.text._ZN8holdfast6config6Master* .text._ZN8holdfast6config6Origin* .text._ZN8holdfast6config7S*
.text._ZN8holdfast6config7unit* .text._ZN8holdfast6config8* .text._ZN8holdfast6config9is*
.text._ZN8holdfast6config9main* .text._ZN8holdfast6config9tidy* .text._ZN8holdfast6detail*
.text._ZN8holdfast6minion1* .text._ZN8holdfast6minion2* .text._ZN8holdfast6minion5State10ask*
.text._ZN8holdfast6minion5State2* .text._ZN8holdfast6minion5State4take*
.text._ZN8holdfast6minion5State6settle* .text._ZN8holdfast6minion5State7refresh*
.text._ZN8holdfast6minion5State8conclude* .text._ZN8holdfast6minion5StateD*
.text._ZN8holdfast6minion6Groups* .text._ZN8holdfast6minion6Report* .text._ZN8holdfast6minion7*
.text._ZN8holdfast6minion9guards* .text._ZN8holdfast6python10*
.text._ZN8holdfast6python11GroupWorker12send* .text._ZN8holdfast6python11GroupWorker16pass*
.text._ZN8holdfast6python11GroupWorker9* .text._ZN8holdfast6python11JobRequests4send*
.text._ZN8holdfast6python11JobRequests6Client* .text._ZN8holdfast6python11JobRequests6answer*
.text._ZN8holdfast6python11JobRequests9* .text._ZN8holdfast6python12AddedEngines4load*
.text._ZN8holdfast6python12Clock* .text._ZN8holdfast6python12Installationa*
.text._ZN8holdfast6python12Worker* .text._ZN8holdfast6python12_* .text._ZN8holdfast6python12frame*
.text._ZN8holdfast6python13Frame* .text._ZN8holdfast6python13PythonProcess12send*
.text._ZN8holdfast6python13PythonProcess4* .text._ZN8holdfast6python13PythonProcess5*
.text._ZN8holdfast6python13PythonProcess9Callbacks* .text._ZN8holdfast6python13PythonProcessD*
.text._ZN8holdfast6python13start* .text._ZN8holdfast6python17find*
.text._ZN8holdfast6python5CodecINS0* .text._ZN8holdfast6python5CodecINSt7*
.text._ZN8holdfast6python5CodecISt3mapINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEN*
.text._ZN8holdfast6python5CodecISt6vector* .text._ZN8holdfast6python5CodecISt8optional*
.text._ZN8holdfast6python5CodecIb* .text._ZN8holdfast6python5CodecId*
.text._ZN8holdfast6python5CodecIi* .text._ZN8holdfast6python5CodecIl*
.text._ZN8holdfast6python5frame* .text._ZN8holdfast6python6Server1*
.text._ZN8holdfast6python6Server4wake* .text._ZN8holdfast6python6Server5start*
.text._ZN8holdfast6python6Server7Request* .text._ZN8holdfast6python6Server7request*
.text._ZN8holdfast6python6Server9* .text._ZN8holdfast6python6encode*
.text._ZN8holdfast6python7Engines18follow* .text._ZN8holdfast6python7Engines6*
.text._ZN8holdfast6python7Engines9reconcile* .text._ZN8holdfast6python7Options*
.text._ZN8holdfast6python7Workers1* .text._ZN8holdfast6python7Workers8open*
.text._ZN8holdfast6python7Workers9* .text._ZN8holdfast6python7WorkersC*
.text._ZN8holdfast6python8EventBus7publish* .text._ZN8holdfast6python8EventBus9broadcast*
.text._ZN8holdfast6python8Watchdog* .text._ZN8holdfast6python8protocol11Pillar*
.text._ZN8holdfast6python8protocol3Ask* .text._ZN8holdfast6python8protocol5Start*
.text._ZN8holdfast6python8protocol6* .text._ZN8holdfast6python8protocol8* .text._ZN8holdfast6to*
.text._ZN8holdfast7boot* .text._ZN8holdfast7control13ControlServer1*
.text._ZN8holdfast7control13ControlServer6listen* .text._ZN8holdfast7is*
.text._ZN8holdfast7masters1* .text._ZN8holdfast7masters4sign* .text._ZN8holdfast7masters5*
.text._ZN8holdfast7masters6* .text._ZN8holdfast7masters7* .text._ZN8holdfast7masters8Presence10*
.text._ZN8holdfast7masters8Presence11plan* .text._ZN8holdfast7masters8Presence12plan*
.text._ZN8holdfast7masters8Presence4* .text._ZN8holdfast7masters8Presence7Options*
.text._ZN8holdfast7masters8Presence8announce* .text._ZN8holdfast7masters8Presence9*
.text._ZN8holdfast7masters9digest* .text._ZN8holdfast7monitor10moment* .text._ZN8holdfast7monitor11*
.text._ZN8holdfast7monitor12_GLOBAL__N_112* .text._ZN8holdfast7monitor12_GLOBAL__N_113metric*
.text._ZN8holdfast7monitor12_GLOBAL__N_114metric* .text._ZN8holdfast7monitor12_GLOBAL__N_115publish*
.text._ZN8holdfast7monitor12_GLOBAL__N_118group* .text._ZN8holdfast7monitor12is*
.text._ZN8holdfast7monitor12load* .text._ZN8holdfast7monitor7History10*
.text._ZN8holdfast7monitor7History5* .text._ZN8holdfast7monitor7History6report*
.text._ZN8holdfast7monitor7History7observe* .text._ZN8holdfast7monitor7History9begin*
.text._ZN8holdfast7monitor7HistoryC* .text._ZN8holdfast7monitor7HistoryD*
.text._ZN8holdfast7monitor8* .text._ZN8holdfast7name* .text._ZN8holdfast7upgrade*
.text._ZN8holdfast7version* .text._ZN8holdfast8Endpoint* .text._ZN8holdfast8Host*
.text._ZN8holdfast8JobLayer5PartsC* .text._ZN8holdfast8Unique* .text._ZN8holdfast8failover10*
.text._ZN8holdfast8failover11Worker* .text._ZN8holdfast8failover12* .text._ZN8holdfast8failover4*
.text._ZN8holdfast8failover5Group11poll* .text._ZN8holdfast8failover5Group13become*
.text._ZN8holdfast8failover5Group6decide* .text._ZN8holdfast8failover5Group7*
.text._ZN8holdfast8failover6Health12handle* .text._ZN8holdfast8failover6Health17handle*
.text._ZN8holdfast8mono* .text._ZN8holdfast8resolver4Name5rearm*
.text._ZN8holdfast8resolver4Name7ask* .text._ZN8holdfast8resolver4NameC*
.text._ZN8holdfast8resolver8DnsCache1* .text._ZN8holdfast8to* .text._ZN8holdfast8wall*
.text._ZN8holdfast9* .text._ZN9__gnu_cxx5__ops16* .text._ZN9__gnu_cxxss*
.text._ZNK12_GLOBAL__N_122generic_error_category7message* .text._ZNK3CLI3App10_recognize*
.text._ZNK3CLI3App10check* .text._ZNK3CLI3App14* .text._ZNK3CLI3App16_find* .text._ZNK3CLI3App17*
.text._ZNK3CLI3App19* .text._ZNK3CLI3App2* .text._ZNK3CLI3App9_validate* .text._ZNK3CLI3App9count*
.text._ZNK3CLI6Option10check* .text._ZNK3CLI6Option11_add* .text._ZNK3CLI6Option11check_lname*
.text._ZNK3CLI6Option11check_sname* .text._ZNK3CLI6Option13matching*
.text._ZNK3CLI6Option13nonpositional* .text._ZNK3CLI6Option15_reduce* .text._ZNK3CLI6Option17*
.text._ZNK3CLI6Option2* .text._ZNK3CLI6Option8get* .text._ZNK3CLI6Option9* .text._ZNK4YAML16*
.text._ZNK4YAML5RegEx14MatchUncheckedINS_16Stream* .text._ZNK4YAML5RegEx5MatchINS_16Stream*
.text._ZNK4YAML5RegEx7* .text._ZNK4YAML6Stream11* .text._ZNK4YAML6Stream12*
.text._ZNK4YAML6Stream4peek* .text._ZNK4YAML6Streamcvb* .text._ZNK4YAML7* .text._ZNK4toml2v34impl1*
.text._ZNK4toml2v34impl7impl_ex6parser16current* .text._ZNK4toml2v34impl7impl_ex6parser8make*
.text._ZNK4toml2v35table4type*
.text._ZNK4toml2v35valueINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEE4type*
.text._ZNK7msgpack2v36detail7contextINS1_12parse_helperIN8holdfast4wire12_GLOBAL__N_112*
.text._ZNK8holdfast10* .text._ZNK8holdfast12Announcement4read* .text._ZNK8holdfast12_*
.text._ZNK8holdfast13OperatorTools5Parts6status* .text._ZNK8holdfast2io*
.text._ZNK8holdfast3cli9Arguments4text* .text._ZNK8holdfast3log*
.text._ZNK8holdfast4jobs11RunningJobs9long* .text._ZNK8holdfast4jobs12*
.text._ZNK8holdfast4jobs3Job1* .text._ZNK8holdfast4jobs3Job7success* .text._ZNK8holdfast4jobs3Job8*
.text._ZNK8holdfast4jobs3Job9arguments* .text._ZNK8holdfast4jobs4* .text._ZNK8holdfast4jobs9*
.text._ZNK8holdfast4link10Connection10round* .text._ZNK8holdfast4link10Connection12acknowledged*
.text._ZNK8holdfast4link10Connection18heartbeat* .text._ZNK8holdfast4link10Connection3age*
.text._ZNK8holdfast4link10Key* .text._ZNK8holdfast4link11* .text._ZNK8holdfast4link12Traffic*
.text._ZNK8holdfast4link4* .text._ZNK8holdfast4link6* .text._ZNK8holdfast4link8*
.text._ZNK8holdfast4wire10* .text._ZNK8holdfast4wire12_GLOBAL__N_14*
.text._ZNK8holdfast4wire12_GLOBAL__N_16* .text._ZNK8holdfast4wire7SealKey1*
.text._ZNK8holdfast4wire9PublicKey4type* .text._ZNK8holdfast4wire9PublicKey6verify*
.text._ZNK8holdfast4wire9PublicKeyeq* .text._ZNK8holdfast5Value* .text._ZNK8holdfast5guard*
.text._ZNK8holdfast5spool1* .text._ZNK8holdfast5spool6JobKeyss* .text._ZNK8holdfast5spool7*
.text._ZNK8holdfast5spool8Database3Row5bytes* .text._ZNK8holdfast5spool8Database3Row7integer*
.text._ZNK8holdfast5trial1* .text._ZNK8holdfast5trial5Trial7settled*
.text._ZNK8holdfast5trial6Driver4find* .text._ZNK8holdfast5trial6Trials1*
.text._ZNK8holdfast5trial6Trials6any* .text._ZNK8holdfast5trial8Accepted14paths*
.text._ZNK8holdfast5trial8Accepted4save* .text._ZNK8holdfast6Source* .text._ZNK8holdfast6config1*
.text._ZNK8holdfast6config4* .text._ZNK8holdfast6config6Config15master*
.text._ZNK8holdfast6config6Config4* .text._ZNK8holdfast6config6Config5*
.text._ZNK8holdfast6config6Config6* .text._ZNK8holdfast6config6Config7integer*
.text._ZNK8holdfast6config6Config8duration* .text._ZNK8holdfast6config8* .text._ZNK8holdfast6minion*
.text._ZNK8holdfast6python* .text._ZNK8holdfast7monitor* .text._ZNK8holdfast8*
.text._ZNK8holdfast9IpAddress9to* .text._ZNKR* .text._ZNKSt10__weak*
.text._ZNKSt10filesystem7__cxx114path11parent* .text._ZNKSt10filesystem7__cxx114path12has*
.text._ZNKSt10filesystem7__cxx114path16lexically* .text._ZNKSt10filesystem7__cxx114path17has*
.text._ZNKSt10filesystem7__cxx114path18has* .text._ZNKSt10filesystem7__cxx114path5*
.text._ZNKSt10filesystem7__cxx114path6string* .text._ZNKSt10filesystem7__cxx114path7compare*
.text._ZNKSt10filesystem7__cxx114path8filename* .text._ZNKSt14__shared*
.text._ZNKSt14default_deleteIN3* .text._ZNKSt15* .text._ZNKSt17basic* .text._ZNKSt3mapIN8holdfast*
.text._ZNKSt3mapINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEN8holdfast6config*
.text._ZNKSt3mapINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt*
.text._ZNKSt4lessIN8holdfast5spool6Job* .text._ZNKSt4lessINSt* .text._ZNKSt4lessISt1*
.text._ZNKSt5ctypeIwE19* .text._ZNKSt5dequeIN* .text._ZNKSt5dequeISt7variant* .text._ZNKSt5dequeIc*
.text._ZNKSt6locale2id* .text._ZNKSt6ranges4lessclIRN8holdfast* .text._ZNKSt6vector*
.text._ZNKSt7__cxx1112basic_stringIc*
.text._ZNKSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_N8holdfast6config*
.text._ZNKSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_St6vector*
.text._ZNKSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_m*
.text._ZNKSt8__detail* .text._ZNKSt8function* .text._ZNKSt8weak* .text._ZNO2tl*
.text._ZNOSt8optional* .text._ZNSi3get* .text._ZNSi6sentry* .text._ZNSi7putback*
.text._ZNSo6sentryC* .text._ZNSolsEP*
.text._ZNSt10_HashtableINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_i*
.text._ZNSt10_HashtableINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_mESaIS8_ENSt8__detail10_Select1stESt8equal_toIS5_ESt4hashIS5_ENSA_18_Mod_range_hashingENSA_20_Default_ranged_hashENSA_20_Prime_rehash_policyENSA_17_Hashtable_traitsILb1ELb0ELb1EEEED*
.text._ZNSt10_HashtableISt* .text._ZNSt10_HashtableIc* .text._ZNSt10filesystem12current*
.text._ZNSt10filesystem14symlink* .text._ZNSt10filesystem6status*
.text._ZNSt10filesystem7__cxx114path1* .text._ZNSt10filesystem7__cxx114path5_List7reserve*
.text._ZNSt10filesystem7__cxx114path5_ListC* .text._ZNSt10filesystem7__cxx114path5_Lista*
.text._ZNSt10filesystem7__cxx114pathC* .text._ZNSt10filesystem7__cxx114pathD*
.text._ZNSt10filesystem7__cxx114pathaSE* .text._ZNSt10filesystem7__cxx114pathd*
.text._ZNSt10filesystem7__cxx11dv* .text._ZNSt10filesystem7__cxx11eq*
.text._ZNSt10filesystem8absoluteERKNS_7__cxx114pathER* .text._ZNSt10filesystem9canonical*
.text._ZNSt10moneypunctIcLb0EE2* .text._ZNSt10moneypunctIcLb1EE2* .text._ZNSt10moneypunctIwLb0EE2*
.text._ZNSt10moneypunctIwLb1EE2* .text._ZNSt10unique* .text._ZNSt11_Deque_baseIN4*
.text._ZNSt11_Deque_baseIN8holdfast* .text._ZNSt11_Deque_baseINSt7* .text._ZNSt11_Deque_baseIP*
.text._ZNSt11_Deque_baseISt4pairINSt6chrono10time_pointINS1_3_V212system_clockENS1_8durationIlSt5ratioILl1ELl1000000EEEEEES9_ESaISA_EE1*
.text._ZNSt11_Deque_baseISt7variant* .text._ZNSt11_Deque_baseIc*
.text._ZNSt11__copy_moveILb0ELb0ESt26random_access_iterator_tagE8__copy_mIPKN8holdfast5trial*
.text._ZNSt11__copy_moveILb0ELb0ESt26random_access_iterator_tagE8__copy_mIPKNSt*
.text._ZNSt11__copy_moveILb0ELb1ESt26random_access_iterator_tagE8__copy_mIKii*
.text._ZNSt11__copy_moveILb1ELb0ESt26random_access_iterator_tagE8__copy_mIPSt*
.text._ZNSt11__copy_moveILb1ELb1* .text._ZNSt11__timepunctIcE2* .text._ZNSt11__timepunctIcEC*
.text._ZNSt11__timepunctIwE2* .text._ZNSt11__timepunctIwEC* .text._ZNSt11char* .text._ZNSt11unique*
.text._ZNSt12_Destroy_auxILb0EE9__destroyIPN4*
.text._ZNSt12_Destroy_auxILb0EE9__destroyIPN8holdfast*
.text._ZNSt12_Destroy_auxILb0EE9__destroyIPNSt7* .text._ZNSt12_Destroy_auxILb0EE9__destroyIPSt*
.text._ZNSt12_Vector* .text._ZNSt12__mutex* .text._ZNSt12__shared_ptrIK*
.text._ZNSt12__shared_ptrIN2tl* .text._ZNSt12__weak*
.text._ZNSt14_Function_base13_Base_managerIZN8holdfast4link*
.text._ZNSt14_Function_base13_Base_managerIZN8holdfast5spool1*
.text._ZNSt14_Function_base13_Base_managerIZN8holdfast6minion6Groups4find*
.text._ZNSt14_Function_base13_Base_managerIZN8holdfast6python* .text._ZNSt14_Function_baseD*
.text._ZNSt14_Optional* .text._ZNSt14__shared* .text._ZNSt15_Deque_iteratorIN8holdfast4link*
.text._ZNSt15_Rb* .text._ZNSt15_Sp* .text._ZNSt15__new* .text._ZNSt15__uniq*
.text._ZNSt15basic_streambufIcSt11char_traitsIcEE5sgetn*
.text._ZNSt15basic_streambufIcSt11char_traitsIcEE6xs* .text._ZNSt16_Sp*
.text._ZNSt17_Function_handlerIFN2tl8expectedIN* .text._ZNSt17_Function_handlerIFN2tl8expectedISt*
.text._ZNSt17_Function_handlerIFN2tl8expectedIbN8holdfast5ErrorEEERKNS2_5trial5TrialEEZ*
.text._ZNSt17_Function_handlerIFN2tl8expectedIvN8holdfast5ErrorEEENS2_5ValueEEZNS2_6python13PythonProcess7readingISt7variantIJNS7_8protocol4*
.text._ZNSt17_Function_handlerIFN2tl8expectedIvN8holdfast5ErrorEEERN*
.text._ZNSt17_Function_handlerIFN2tl8expectedIvN8holdfast5ErrorEEEvEZNS2_1*
.text._ZNSt17_Function_handlerIFN2tl8expectedIvN8holdfast5ErrorEEEvEZNS2_5trial15ConnectionTrial6accept*
.text._ZNSt17_Function_handlerIFN2tl8expectedIvN8holdfast5ErrorEEEvEZNS2_6*
.text._ZNSt17_Function_handlerIFN2tl8expectedIvN8holdfast5ErrorEEEvEZNS2_7monitor*
.text._ZNSt17_Function_handlerIFN8holdfast* .text._ZNSt17_Function_handlerIFNSt6chrono*
.text._ZNSt17_Function_handlerIFNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEP*
.text._ZNSt17_Function_handlerIFNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEERKN8holdfast5trial5TrialEEZ*
.text._ZNSt17_Function_handlerIFNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEERS*
.text._ZNSt17_Function_handlerIFNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEvEN*
.text._ZNSt17_Function_handlerIFNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEvEP*
.text._ZNSt17_Function_handlerIFNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEvEZN3CLI6*
.text._ZNSt17_Function_handlerIFNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEvEZN3CLI9ValidatorC*
.text._ZNSt17_Function_handlerIFNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEvEZN8holdfast4wire12_GLOBAL__N_18seal_cbc*
.text._ZNSt17_Function_handlerIFbRKN8holdfast5spool8Database3RowEEZNS1_5Store12read*
.text._ZNSt17_Function_handlerIFbRKN8holdfast5spool8Database3RowEEZNS1_5Store6select*
.text._ZNSt17_Function_handlerIFbRKN8holdfast5spool8Database3RowEEZNS1_5Store8backlogs*
.text._ZNSt17_Function_handlerIFbRKN8holdfast5spool8Database3RowEEZNS1_5Store8each*
.text._ZNSt17_Function_handlerIFbRKN8holdfast5spool8Database3RowEEZNS2*
.text._ZNSt17_Function_handlerIFbRKN8holdfast5spool8EnvelopeEEZNS1_6outbox12_GLOBAL__N_19make_roomERNS1_7StorageERKNS1_7OptionsElEUlS4_E_E9*
.text._ZNSt17_Function_handlerIFbRKSt* .text._ZNSt17_Function_handlerIFbvEZN8holdfast10*
.text._ZNSt17_Function_handlerIFbvEZN8holdfast4* .text._ZNSt17_Function_handlerIFi*
.text._ZNSt17_Function_handlerIFlv* .text._ZNSt17_Function_handlerIFmv*
.text._ZNSt17_Function_handlerIFvN2tl8expectedIN8holdfast5ValueENS2_3api*
.text._ZNSt17_Function_handlerIFvN2tl8expectedIN8holdfast5ValueENS2_5ErrorEEEEZNS2_4link*
.text._ZNSt17_Function_handlerIFvN2tl8expectedINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEN8holdfast3api12RequestErrorEEEEZNS8_4link4*
.text._ZNSt17_Function_handlerIFvN2tl8expectedINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEN8holdfast3api12RequestErrorEEEEZNS8_6python1*
.text._ZNSt17_Function_handlerIFvN2tl8expectedINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEN8holdfast3api12RequestErrorEEEEZNS8_7masters*
.text._ZNSt17_Function_handlerIFvN2tl8expectedISt*
.text._ZNSt17_Function_handlerIFvN8holdfast2io10ExitStatusEEZNS0_13ProgramOutput5startERNS1_4LoopENS1_14ProcessOptionsEEUlS2_E_E9*
.text._ZNSt17_Function_handlerIFvN8holdfast2io10ExitStatusEEZNS0_6python*
.text._ZNSt17_Function_handlerIFvN8holdfast2io12* .text._ZNSt17_Function_handlerIFvN8holdfast3api*
.text._ZNSt17_Function_handlerIFvN8holdfast4jobs6* .text._ZNSt17_Function_handlerIFvN8holdfast4link*
.text._ZNSt17_Function_handlerIFvN8holdfast5ValueEEZNS0_4link*
.text._ZNSt17_Function_handlerIFvN8holdfast5spool7*
.text._ZNSt17_Function_handlerIFvN8holdfast5spool9JobRecordEEZNS1_5Store1*
.text._ZNSt17_Function_handlerIFvN8holdfast5trial*
.text._ZNSt17_Function_handlerIFvN8holdfast6python1*
.text._ZNSt17_Function_handlerIFvN8holdfast6python8protocol8*
.text._ZNSt17_Function_handlerIFvN8holdfast8Unique*
.text._ZNSt17_Function_handlerIFvNSt6chrono8durationIlSt5ratioILl1ELl1000000EEEEE*
.text._ZNSt17_Function_handlerIFvNSt6chrono8durationIlSt5ratioILl1ELl1000000EEEESt8functionIFvRKN8holdfast5trial5ProofEEEESt11_Bind_frontIMNS7*
.text._ZNSt17_Function_handlerIFvNSt7* .text._ZNSt17_Function_handlerIFvP*
.text._ZNSt17_Function_handlerIFvRKN2tl8expectedIN8holdfast4wire*
.text._ZNSt17_Function_handlerIFvRKN2tl8expectedIN8holdfast6python8protocol4DoneENS2_5ErrorEEEEP*
.text._ZNSt17_Function_handlerIFvRKN2tl8expectedIN8holdfast6python8protocol4DoneENS2_5ErrorEEEEZNS3_11GroupWorker12send*
.text._ZNSt17_Function_handlerIFvRKN8holdfast3api*
.text._ZNSt17_Function_handlerIFvRKN8holdfast5FaultEEZNS0_4link1*
.text._ZNSt17_Function_handlerIFvRKN8holdfast5FaultEEZNS0_4link4Dial7connect*
.text._ZNSt17_Function_handlerIFvRKN8holdfast5FaultEEZNS0_4link4Path*
.text._ZNSt17_Function_handlerIFvRKN8holdfast5ValueESt8functionIFvN2tl8expectedIS1_NS0_5ErrorEEEEEESt11_Bind_frontIMNS0_1*
.text._ZNSt17_Function_handlerIFvRKN8holdfast5ValueESt8functionIFvN2tl8expectedIS1_NS0_5ErrorEEEEEEZ*
.text._ZNSt17_Function_handlerIFvRKN8holdfast5trial5TrialEEZ*
.text._ZNSt17_Function_handlerIFvRKN8holdfast5trial5TrialESt8functionIFvbEEEZ*
.text._ZNSt17_Function_handlerIFvRKN8holdfast6*
.text._ZNSt17_Function_handlerIFvRKN8holdfast8failover*
.text._ZNSt17_Function_handlerIFvRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEEZN8holdfast1*
.text._ZNSt17_Function_handlerIFvRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEEZN8holdfast4link*
.text._ZNSt17_Function_handlerIFvRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEEZN8holdfast6python6*
.text._ZNSt17_Function_handlerIFvRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEEZN8holdfast7masters*
.text._ZNSt17_Function_handlerIFvRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEN*
.text._ZNSt17_Function_handlerIFvRKSt6vector*
.text._ZNSt17_Function_handlerIFvRKSt8optionalIN8holdfast3api*
.text._ZNSt17_Function_handlerIFvRKSt8optionalIN8holdfast5ErrorEEEZNS1_4link*
.text._ZNSt17_Function_handlerIFvRKSt8optionalIN8holdfast5ErrorEEEZNS1_6python1*
.text._ZNSt17_Function_handlerIFvRKb* .text._ZNSt17_Function_handlerIFvRN8holdfast4link4PathEEZNS1*
.text._ZNSt17_Function_handlerIFvRN8holdfast5spool7StorageERKNS1_7OptionsEEP*
.text._ZNSt17_Function_handlerIFvRN8holdfast5spool7StorageERKNS1_7OptionsEEZNS1_10DiskThread3askIZNS1_5Spool10unfinished*
.text._ZNSt17_Function_handlerIFvRN8holdfast5spool7StorageERKNS1_7OptionsEEZNS1_10DiskThread3askIZNS1_5Spool4*
.text._ZNSt17_Function_handlerIFvRN8holdfast5spool7StorageERKNS1_7OptionsEEZNS1_5Spool4Impl12report_dropsEvEUlS3_S6_E_E9*
.text._ZNSt17_Function_handlerIFvRN8holdfast6minion5StateENSt6chrono10time_pointINS4_3_V212steady_clockENS4_8durationIlSt5ratioILl1ELl1000000EEEEEEEZNS0_6python11GroupWorker13take*
.text._ZNSt17_Function_handlerIFvRN8holdfast6minion5StateENSt6chrono10time_pointINS4_3_V212steady_clockENS4_8durationIlSt5ratioILl1ELl1000000EEEEEEEZNS0_6python7*
.text._ZNSt17_Function_handlerIFvRN8holdfast6minion5StateENSt6chrono10time_pointINS4_3_V212steady_clockENS4_8durationIlSt5ratioILl1ELl1000000EEEEEEEZZNS0_6python1*
.text._ZNSt17_Function_handlerIFvRN8holdfast6minion5StateENSt6chrono10time_pointINS4_3_V212steady_clockENS4_8durationIlSt5ratioILl1ELl1000000EEEEEEEZZNS0_8JobLayer5PartsC4ERNS0_2io4LoopERKNS0_6config6ConfigERNS0_3api7MastersERNS0_7masters6SenderERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEENKUlRKNSN_12*
.text._ZNSt17_Function_handlerIFvSt17basic_string_viewIcSt11char_traitsIcEEESt*
.text._ZNSt17_Function_handlerIFvSt17basic_string_viewIcSt11char_traitsIcEEEZN8holdfast4link*
.text._ZNSt17_Function_handlerIFvSt17basic_string_viewIcSt11char_traitsIcEEEZN8holdfast4wire*
.text._ZNSt17_Function_handlerIFvSt17basic_string_viewIcSt11char_traitsIcEEEZN8holdfast6python1*
.text._ZNSt17_Function_handlerIFvSt17basic_string_viewIcSt11char_traitsIcEESt8functionIFvN*
.text._ZNSt17_Function_handlerIFvSt6vector* .text._ZNSt17_Function_handlerIFvSt8*
.text._ZNSt17_Function_handlerIFvbEZN8holdfast1*
.text._ZNSt17_Function_handlerIFvbEZN8holdfast5spool10DiskThread3askIZNS2_5Spool10unfinished*
.text._ZNSt17_Function_handlerIFvbEZN8holdfast5spool10DiskThread3askIZNS2_5Spool4*
.text._ZNSt17_Function_handlerIFvbEZN8holdfast5spool5Spool4Impl18take_offline_eventENS2_14offline_events11StoredEventEbEUlbE_E9*
.text._ZNSt17_Function_handlerIFvbEZN8holdfast7masters8Presence4send*
.text._ZNSt17_Function_handlerIFvbbEZN8holdfast2io* .text._ZNSt17_Function_handlerIFvi*
.text._ZNSt17_Function_handlerIFvmEZN8holdfast4link1* .text._ZNSt17_Function_handlerIFvmN*
.text._ZNSt17_Function_handlerIFvvEN* .text._ZNSt17_Function_handlerIFvvEZN3*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast12_GLOBAL__N_16DaemonC*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast13Operator*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast2io*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast3api*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4jobs10*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4jobs11*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4jobs6*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4jobs8ExecutorC*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4jobs8Oom*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4jobs9Announcer*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4jobs9Proc*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4link10*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4link11*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4link12SubscriptionC*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4link4Dial7connect*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4link4DialC*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4link4Link7request*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4link4LinkC*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4link4Path*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4link6Master4hold*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4link6Master7request*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4link6MasterC*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4link7*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4link8KeyStore10read*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4link8KeyStore3pin*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4link8KeyStoreC*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast5guard10*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast5hooks5*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast5spool10DiskThread6Shared5serveERNS2_7StorageERKSt8functionIFvmNS2_7FiguresEEEEUlvE_*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast5spool5Spool4*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast5spool7*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast5spool8*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast5trial1*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast5trial6DriverC*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast5trial8*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast5trial9EditWatchC*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast6minion*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast6python11*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast6python13Python*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast6python13ScheduleAlarmC*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast6python6*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast6python7Engines*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast6python7WorkersC*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast7m*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast7upgrade*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast8resolver4NameC4ERNS1_2io4LoopENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEENS2_7OptionsESt8functionIS0_EEUlvE_*
.text._ZNSt17_Function_handlerIFvvEZNK*
.text._ZNSt17_Function_handlerIFvvEZZN8holdfast4link4Link7request*
.text._ZNSt17_Function_handlerIFvvEZZN8holdfast5spool1* .text._ZNSt17_Rb* .text._ZNSt17basic*
.text._ZNSt18condition* .text._ZNSt19_Node*
.text._ZNSt19_Sp_counted_deleterIP11evp_pkey_stPFvS1_ESaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt19_Sp_counted_deleterIP14evp_mac_ctx_stPFvS1_ESaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt19_Sp_counted_deleterIP15evp_pkey_ctx_stPFvS1_ESaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt19_Sp_counted_deleterIP17evp_cipher_ctx_stPFvS1_ESaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt19_Sp_counted_deleterIPhPFvPvESaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt20__copy_move_backwardILb1ELb0ESt26random_access_iterator_tagE13__copy_move_bIPNSt*
.text._ZNSt22* .text._ZNSt23_Rb_tree_const_iteratorISt*
.text._ZNSt23_Sp_counted_ptr_inplaceIKN8holdfast4jobs3JobESaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt23_Sp_counted_ptr_inplaceIN2tl8expectedIN8holdfast6python12InstallationENS2_5ErrorEEESaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt23_Sp_counted_ptr_inplaceIN2tl8expectedISt5dequeIN8holdfast5hooks5Hooks4HookESaIS6_EENS3_5ErrorEEESaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt23_Sp_counted_ptr_inplaceIN2tl8expectedIvN8holdfast5ErrorEEESaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt23_Sp_counted_ptr_inplaceIN8holdfast3api4HookIN2tl8expectedINS0_4wire8IdentityENS0_5ErrorEEEE4SlotESaIvELN9__gnu_cxx12_Lock_policyE2EE10_M_dispose*
.text._ZNSt23_Sp_counted_ptr_inplaceIN8holdfast4jobs11ResultFiles4PassESaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt23_Sp_counted_ptr_inplaceIN8holdfast4link8ExchangeESaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt23_Sp_counted_ptr_inplaceIN8holdfast4link8KeyStore5FilesESaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt23_Sp_counted_ptr_inplaceIN8holdfast4wire12_GLOBAL__N_16PackedESaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt23_Sp_counted_ptr_inplaceIN8holdfast4wire6SignInESaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt23_Sp_counted_ptr_inplaceIN8holdfast5guard12_GLOBAL__N_15SightESaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt23_Sp_counted_ptr_inplaceIN8holdfast6python12ClockSettingESaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt23_Sp_counted_ptr_inplaceINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt23_Sp_counted_ptr_inplaceISt6vectorIN8holdfast4jobs11ResultFiles6WaiterESaIS4_EESaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt23_Sp_counted_ptr_inplaceISt6vectorIN8holdfast4jobs11RunningJobs8SightingESaIS4_EESaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt23_Sp_counted_ptr_inplaceISt6vectorIN8holdfast5spool13UnfinishedJobESaIS3_EESaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt23_Sp_counted_ptr_inplaceISt6vectorIN8holdfast5spool14offline_events11StoredEventESaIS4_EESaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt23_Sp_counted_ptr_inplaceISt8functionIFvN2tl8expectedINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEN8holdfast3api12RequestErrorEEEEESaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt23_Sp_counted_ptr_inplaceISt8functionIFvvEESaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt23_Sp_counted_ptr_inplaceIZN8holdfast7upgrade11LastUpgrade4readEvE5FoundSaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt23_Sp_counted_ptr_inplaceIbSaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt27__uninitialized_default_n_1ILb1EE18__uninit_default_nIPmm* .text._ZNSt3_V21*
.text._ZNSt3mapIN8holdfast4jobs*
.text._ZNSt3mapINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEN8holdfast5Value*
.text._ZNSt3mapINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEN8holdfast6config*
.text._ZNSt3mapINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEN8holdfast7masters*
.text._ZNSt3mapINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEENSt*
.text._ZNSt3mapINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEES5_St4lessIS5_ESaISt4pairIKS5_S5_EEEix*
.text._ZNSt3mapINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt6vectorIS5_SaIS5_EESt4lessIvESaISt4pairIKS5_S8_EEEixER*
.text._ZNSt3mapISt17basic_string_viewIcSt11char_traitsIcEES3_St4lessIS3_ESaISt4pairIKS3_S3_EEEixEO*
.text._ZNSt3mapIm* .text._ZNSt3pmr12_GLOBAL__N_113constant* .text._ZNSt3setIN*
.text._ZNSt3setIiSt4lessIiESaIiEE6insert* .text._ZNSt4less*
.text._ZNSt4pairIKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEN8holdfast*
.text._ZNSt4pairIN8holdfast* .text._ZNSt5array* .text._ZNSt5ctypeIcEC* .text._ZNSt5ctypeIwE1*
.text._ZNSt5ctypeIwEC* .text._ZNSt5dequeIN4* .text._ZNSt5dequeIN8holdfast2io*
.text._ZNSt5dequeIN8holdfast4jobs6ActionESaIS2_EE1* .text._ZNSt5dequeIN8holdfast4jobs6Intake5*
.text._ZNSt5dequeIN8holdfast4link11RequestPool7WaitingESaIS3_EE10push*
.text._ZNSt5dequeIN8holdfast4link11RequestPool7WaitingESaIS3_EE8*
.text._ZNSt5dequeIN8holdfast4wire12SerialWindow4SeenESaIS3_EE13emplace*
.text._ZNSt5dequeIN8holdfast5hooks5Hooks4*
.text._ZNSt5dequeIN8holdfast5hooks5Hooks5EventESaIS3_EE9pop* .text._ZNSt5dequeIN8holdfast6minion*
.text._ZNSt5dequeIN8holdfast7monitor* .text._ZNSt5dequeIN8holdfast8failover*
.text._ZNSt5dequeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE9pop*
.text._ZNSt5dequeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EED*
.text._ZNSt5dequeIP* .text._ZNSt5dequeISt7variant* .text._ZNSt5dequeIc* .text._ZNSt5mutex*
.text._ZNSt6chrono* .text._ZNSt6locale1* .text._ZNSt6locale5_Impl13*
.text._ZNSt6locale5_Impl16_M_install_facet* .text._ZNSt6locale5_ImplC* .text._ZNSt6locale5facet*
.text._ZNSt6localeC* .text._ZNSt6localeD* .text._ZNSt6localea*
.text._ZNSt6thread11_State_implINS_8_InvokerISt5tupleIJZN8holdfast3log12_GLOBAL__N_19QueueSink12start_threadEvEUlvE_EEEEE6*
.text._ZNSt6thread11_State_implINS_8_InvokerISt5tupleIJZN8holdfast5spool10DiskThreadC4ERNS3_2io4LoopENS4_7OptionsENS5_8ListenerEEUlvE_EEEEE6*
.text._ZNSt6thread11_State_implINS_8_InvokerISt5tupleIJZNK* .text._ZNSt6thread15*
.text._ZNSt6thread2* .text._ZNSt6thread6* .text._ZNSt6threadD*
.text._ZNSt6vectorIN3CLI10ConfigItemESaIS1_EED* .text._ZNSt6vectorIN3CLI9* .text._ZNSt6vectorIN4*
.text._ZNSt6vectorIN7msgpack2v36detail7contextINS2_12parse_helperIN8holdfast4wire12_GLOBAL__N_112*
.text._ZNSt6vectorIN7msgpack2v36detail7contextINS2_12parse_helperIN8holdfast4wire12_GLOBAL__N_17*
.text._ZNSt6vectorIN7msgpack2v36detail7contextINS2_12parse_helperINS*
.text._ZNSt6vectorIN8holdfast3api1* .text._ZNSt6vectorIN8holdfast3api6HandleESaIS2_EE1*
.text._ZNSt6vectorIN8holdfast3cli4* .text._ZNSt6vectorIN8holdfast3cli7Command*
.text._ZNSt6vectorIN8holdfast3cli8* .text._ZNSt6vectorIN8holdfast3cli9ParameterESaIS2_EEC*
.text._ZNSt6vectorIN8holdfast3cli9ParameterESaIS2_EED*
.text._ZNSt6vectorIN8holdfast4jobs11ResultFiles6WaiterESaIS3_EED*
.text._ZNSt6vectorIN8holdfast4jobs11Running* .text._ZNSt6vectorIN8holdfast4link*
.text._ZNSt6vectorIN8holdfast5ValueESaIS1_EE12emplace*
.text._ZNSt6vectorIN8holdfast5ValueESaIS1_EE7reserve* .text._ZNSt6vectorIN8holdfast5ValueESaIS1_EEC*
.text._ZNSt6vectorIN8holdfast5ValueESaIS1_EED* .text._ZNSt6vectorIN8holdfast5spool1*
.text._ZNSt6vectorIN8holdfast5spool6* .text._ZNSt6vectorIN8holdfast5spool7*
.text._ZNSt6vectorIN8holdfast5spool8EnvelopeESaIS2_EED*
.text._ZNSt6vectorIN8holdfast5spool9JobRecordESaIS2_EED*
.text._ZNSt6vectorIN8holdfast5trial5TrialESaIS2_EEC*
.text._ZNSt6vectorIN8holdfast5trial5TrialESaIS2_EED*
.text._ZNSt6vectorIN8holdfast5trial5TrialESaIS2_EEa* .text._ZNSt6vectorIN8holdfast6Source*
.text._ZNSt6vectorIN8holdfast6config4Area* .text._ZNSt6vectorIN8holdfast6config4NodeESaIS2_EE1*
.text._ZNSt6vectorIN8holdfast6config4NodeESaIS2_EEC*
.text._ZNSt6vectorIN8holdfast6config4NodeESaIS2_EED*
.text._ZNSt6vectorIN8holdfast6config4NodeESaIS2_EEa* .text._ZNSt6vectorIN8holdfast6config5*
.text._ZNSt6vectorIN8holdfast6config6* .text._ZNSt6vectorIN8holdfast6python*
.text._ZNSt6vectorIN8holdfast8* .text._ZNSt6vectorIN8holdfast9IpAddressESaIS1_EE6resize*
.text._ZNSt6vectorIN8holdfast9IpAddressESaIS1_EE9push*
.text._ZNSt6vectorIN8holdfast9IpAddressESaIS1_EEaSER*
.text._ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE12emplace_backIJE*
.text._ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE12emplace_backIJRK*
.text._ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE12emplace_backIJS*
.text._ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE15_M_erase*
.text._ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE17*
.text._ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE2*
.text._ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE5clear*
.text._ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE7reserve*
.text._ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE8pop*
.text._ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE9push*
.text._ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EEC2E*
.text._ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EEC2IP*
.text._ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EED*
.text._ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EEa*
.text._ZNSt6vectorIPN* .text._ZNSt6vectorIPc* .text._ZNSt6vectorIS_IN8holdfast*
.text._ZNSt6vectorISt1*
.text._ZNSt6vectorISt4pairIN3CLI6detail10ClassifierENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEESaISA_EED*
.text._ZNSt6vectorISt4pairIN8holdfast* .text._ZNSt6vectorISt4pairINSt*
.text._ZNSt6vectorISt8functionIFvRKN2tl8expectedIv* .text._ZNSt6vectorISt8functionIFvRN*
.text._ZNSt6vectorISt8functionIFvv* .text._ZNSt6vectorIZ* .text._ZNSt6vectorIi*
.text._ZNSt6vectorImSaImEEC* .text._ZNSt7__cxx1110_List_baseIN8holdfast4link*
.text._ZNSt7__cxx1110_List_baseISt8optionalIN8holdfast2io* .text._ZNSt7__cxx1110moneypunctIcLb0EE2*
.text._ZNSt7__cxx1110moneypunctIcLb1EE2* .text._ZNSt7__cxx1110moneypunctIwLb0EE2*
.text._ZNSt7__cxx1110moneypunctIwLb1EE2* .text._ZNSt7__cxx1112basic_stringIc*
.text._ZNSt7__cxx1115basic_stringbufIcSt11char_traitsIcESaIcEE7_*
.text._ZNSt7__cxx1115basic_stringbufIcSt11char_traitsIcESaIcEE8*
.text._ZNSt7__cxx1115basic_stringbufIcSt11char_traitsIcESaIcEE9underflow*
.text._ZNSt7__cxx1119basic_istringstreamIcSt11char_traitsIcESaIcEEC*
.text._ZNSt7__cxx1119basic_istringstreamIcSt11char_traitsIcESaIcEED1*
.text._ZNSt7__cxx1119basic_ostringstreamIcSt11char_traitsIcESaIcEEC*
.text._ZNSt7__cxx1119basic_ostringstreamIcSt11char_traitsIcESaIcEED1*
.text._ZNSt7__cxx114listIN8holdfast4link9* .text._ZNSt7__cxx118messagesIcEC*
.text._ZNSt7__cxx118messagesIwEC* .text._ZNSt7__cxx118numpunctIcE2*
.text._ZNSt7__cxx118numpunctIwE2* .text._ZNSt7__cxx119to* .text._ZNSt7__equal*
.text._ZNSt7codecvtIcc11__mbstate_tEC* .text._ZNSt7codecvtIwc11__mbstate_tEC* .text._ZNSt7variant*
.text._ZNSt8_Rb_treeIN4toml*
.text._ZNSt8_Rb_treeIN8holdfast4jobs9JobReasonESt4pairIKS2_St3mapImNS0_5spool6JobKeyESt4lessImESaIS3_IKmS7_EEEESt10_Select1stISE_ES8_IS2_ESaISE_EE2*
.text._ZNSt8_Rb_treeIN8holdfast5spool6JobKeyES2_St9_IdentityIS2_ESt4lessIS2_ESaIS2_EE1*
.text._ZNSt8_Rb_treeIN8holdfast5spool6JobKeyES2_St9_IdentityIS2_ESt4lessIS2_ESaIS2_EE24*
.text._ZNSt8_Rb_treeIN8holdfast5spool6JobKeyES2_St9_IdentityIS2_ESt4lessIS2_ESaIS2_EE5clear*
.text._ZNSt8_Rb_treeIN8holdfast5spool6JobKeyES2_St9_IdentityIS2_ESt4lessIS2_ESaIS2_EE8*
.text._ZNSt8_Rb_treeIN8holdfast5spool6JobKeyES2_St9_IdentityIS2_ESt4lessIS2_ESaIS2_EED*
.text._ZNSt8_Rb_treeIN8holdfast5spool6JobKeyESt4pairIKS2_NS0_4jobs8*
.text._ZNSt8_Rb_treeIN8holdfast5spool6JobKeyESt4pairIKS2_NS0_4jobs9*
.text._ZNSt8_Rb_treeIN8holdfast9*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEES5_St9_IdentityIS5_ESt4lessIS*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEES5_St9_IdentityIS5_ESt4lessIvESaIS5_EE17_M_construct_nodeIJR*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_N8holdfast5ValueEESt10_Select1stISA_ESt4lessIS5_ESaISA_EE2*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_N8holdfast5spool8Uploader6MasterEESt10_Select1stISC_ESt4lessIS5_ESaISC_EE14*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_N8holdfast5spool8Uploader6MasterEESt10_Select1stISC_ESt4lessIS5_ESaISC_EE2*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_N8holdfast5trial6AuthorEESt10_Select1stISB_ESt4lessIS5_ESaISB_EE8*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_N8holdfast5trial6AuthorEESt10_Select1stISB_ESt4lessIS5_ESaISB_EED*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_N8holdfast5trial6AuthorEESt10_Select1stISB_ESt4lessIS5_ESaISB_EEa*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_N8holdfast6config*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_N8holdfast6minion6Groups5GroupEESt10_Select1stISC_ESt4lessIS5_ESaISC_EE2*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_N8holdfast6python8protocol10DefinitionEESt10_Select1stISC_ESt4lessIS5_ESaISC_EE8*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_N8holdfast6python8protocol10DefinitionEESt10_Select1stISC_ESt4lessIS5_ESaISC_EED*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_N8holdfast6python8protocol10DefinitionEESt10_Select1stISC_ESt4lessIS5_ESaISC_EEa*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_N8holdfast7masters*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_N8holdfast7monitor11MasterClockEESt10_Select1stISB_ESt4lessIvESaISB_EE2*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_N8holdfast7monitor7*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_NSt6chrono10time_pointINS8_3_V212system_clockENS8_8durationIlSt5ratioILl1ELl1000000EEEEEEESt10_Select1stISH_ESt4lessIS5_ESaISH_EE2*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_NSt6chrono10time_pointINS8_3_V212system_clockENS8_8durationIlSt5ratioILl1ELl1000000EEEEEEESt10_Select1stISH_ESt4lessIS5_ESaISH_EE8*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_P*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_S5_ESt10_Select1stIS8_ESt4lessIS*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_S5_ESt10_Select1stIS8_ESt4lessIvESaIS8_EE1*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_S5_ESt10_Select1stIS8_ESt4lessIvESaIS8_EE8*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_St10unique_ptrIN8holdfast4link6MasterESt14default_deleteISB_EEESt10_Select1stISF_ESt4lessIvESaISF_EE2*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_St10unique_ptrIN8holdfast4link6MasterESt14default_deleteISB_EEESt10_Select1stISF_ESt4lessIvESaISF_EE4find*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_St5dequeIN8holdfast*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_St6vectorIS5_SaIS5_EEESt10_Select1stISB_ESt4lessIS5_ESaISB_EE8*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_St6vectorIS5_SaIS5_EEESt10_Select1stISB_ESt4lessIv*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_St8functionIFvRKN8holdfast5ValueES8_IFvN2tl8expectedISA_NS9_5ErrorEEEEEEEESt10_Select1stISL_ESt4lessIvESaISL_EE2*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_lESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE8*
.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_mESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE8*
.text._ZNSt8_Rb_treeIPN3CLI3*
.text._ZNSt8_Rb_treeIPN3CLI6OptionES2_St9_IdentityIS2_ESt4lessIS2_ESaIS2_EE8*
.text._ZNSt8_Rb_treeIPN3CLI6OptionES2_St9_IdentityIS2_ESt4lessIS2_ESaIS2_EED*
.text._ZNSt8_Rb_treeISt17basic_string_viewIcSt11char_traitsIcEESt4pairIKS3_S*
.text._ZNSt8_Rb_treeISt4pairINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEES6_ES0_IKS7_N8holdfast5spool9DropCountEESt10_Select1stISC_ESt4lessIS7_ESaISC_EE8*
.text._ZNSt8_Rb_treeISt4pairINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEES6_ES0_IKS7_N8holdfast5spool9DropCountEESt10_Select1stISC_ESt4lessIS7_ESaISC_EED*
.text._ZNSt8_Rb_treeISt4pairINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEES6_ES0_IKS7_N8holdfast6python8protocol10DefinitionEESt10_Select1stISD_ESt4lessIS7_ESaISD_EE8*
.text._ZNSt8_Rb_treeIiSt4pairIKiNSt* .text._ZNSt8_Rb_treeIiSt4pairIKiP*
.text._ZNSt8_Rb_treeIiSt4pairIKiSt* .text._ZNSt8_Rb_treeIii* .text._ZNSt8_Rb_treeIj*
.text._ZNSt8_Rb_treeIlSt4pairIKlN8holdfast6python6Server7RequestEESt10_Select1stIS6_ESt4lessIlESaIS6_EE2*
.text._ZNSt8_Rb_treeImSt4pairIKmN8holdfast4link*
.text._ZNSt8_Rb_treeImSt4pairIKmN8holdfast5spool6JobKeyEESt10_Select1stIS5_ESt4lessImESaIS5_EE2*
.text._ZNSt8_Rb_treeImSt4pairIKmN8holdfast5spool6JobKeyEESt10_Select1stIS5_ESt4lessImESaIS5_EE8*
.text._ZNSt8_Rb_treeImSt4pairIKmN8holdfast5spool6JobKeyEESt10_Select1stIS5_ESt4lessImESaIS5_EEC*
.text._ZNSt8_Rb_treeImSt4pairIKmN8holdfast5spool6JobKeyEESt10_Select1stIS5_ESt4lessImESaIS5_EED*
.text._ZNSt8_Rb_treeImSt4pairIKmN8holdfast6config4NodeEESt10_Select1stIS5_ESt4lessImESaIS5_EE8*
.text._ZNSt8__detail14* .text._ZNSt8__detail15* .text._ZNSt8__detail16* .text._ZNSt8__detail18*
.text._ZNSt8__detail2* .text._ZNSt8__detail9* .text._ZNSt8functionIFN8holdfast*
.text._ZNSt8functionIFNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEv*
.text._ZNSt8functionIFi* .text._ZNSt8functionIFvN2tl8expectedIN8holdfast*
.text._ZNSt8functionIFvN2tl8expectedINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEN8holdfast3api*
.text._ZNSt8functionIFvN8holdfast2io* .text._ZNSt8functionIFvN8holdfast6python*
.text._ZNSt8functionIFvNSt*
.text._ZNSt8functionIFvRKN2tl8expectedIN8holdfast6python8protocol4DoneENS2_5ErrorEEEEEC2E*
.text._ZNSt8functionIFvRKN8holdfast5Fault* .text._ZNSt8functionIFvRN* .text._ZNSt8functionIFvS*
.text._ZNSt8functionIFvbEEC2EO* .text._ZNSt8functionIFvv* .text._ZNSt8ios_base1*
.text._ZNSt8ios_base2* .text._ZNSt8ios_base4* .text._ZNSt8ios_base7_* .text._ZNSt8ios_baseC*
.text._ZNSt8ios_baseD2* .text._ZNSt8messagesIcEC* .text._ZNSt8messagesIwEC*
.text._ZNSt8numpunctIcE2* .text._ZNSt8numpunctIwE2* .text._ZNSt8optionalIN8holdfast2io*
.text._ZNSt8optionalIN8holdfast4wire* .text._ZNSt8optionalINSt* .text._ZNSt8optionalISt*
.text._ZNSt9basic_iosIcSt11char_traitsIcEE15* .text._ZNSt9basic_iosIcSt11char_traitsIcEE4init*
.text._ZNSt9basic_iosIcSt11char_traitsIcEE5clear*
.text._ZNSt9basic_iosIcSt11char_traitsIcEE8setstate* .text._ZNSt9basic_iosIwSt11char_traitsIwEE15*
.text._ZNSt9basic_iosIwSt11char_traitsIwEE4init* .text._ZSt10__do* .text._ZSt10__exchange*
.text._ZSt10from_charsIl* .text._ZSt10from_charsP* .text._ZSt11_Hash* .text._ZSt11__bit*
.text._ZSt11__remove* .text._ZSt11make* .text._ZSt12__str* .text._ZSt12construct_atIN3CLI9*
.text._ZSt12construct_atINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEJSt*
.text._ZSt13__invoke_implIvRZN8holdfast6python* .text._ZSt14__relocate*
.text._ZSt16__do_uninit_copyIPKN* .text._ZSt16__do_uninit_copyIPKSt7variant*
.text._ZSt16__do_uninit_copyIPN8holdfast6config6*
.text._ZSt16__insertion_sortIN9__gnu_cxx17__normal_iteratorIPN8holdfast9IpAddressESt6vectorIS3_SaIS3_EEEENS0_5__ops15_Iter_comp_iterIZNS2*
.text._ZSt16__insertion_sortIN9__gnu_cxx17__normal_iteratorIPNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt6vectorIS7_SaIS7_EEEENS0_5__ops15_Iter_less*
.text._ZSt16__insertion_sortIN9__gnu_cxx17__normal_iteratorIPSt4pair*
.text._ZSt16__introsort_loopIN9__gnu_cxx17__normal_iteratorIPNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt6vectorIS7_SaIS7_EEEElNS0_5__ops15_Iter_less*
.text._ZSt16__merge_adaptiveIN9__gnu_cxx17__normal_iteratorIPN8holdfast9*
.text._ZSt16__merge_adaptiveIN9__gnu_cxx17__normal_iteratorIPSt* .text._ZSt16__ostream*
.text._ZSt18_Rb_tree_decrementPSt* .text._ZSt18_Rb_tree_increment*
.text._ZSt18uninitialized_copyIN9__gnu_cxx17__normal_iteratorIPK* .text._ZSt22__handle*
.text._ZSt22__stable_sort_adaptiveIN9__gnu_cxx17__normal_iteratorIPN8holdfast9*
.text._ZSt22__stable_sort_adaptiveIN9__gnu_cxx17__normal_iteratorIPSt* .text._ZSt22__uninitialized*
.text._ZSt24__merge_sort_with_bufferIN9__gnu_cxx17__normal_iteratorIPN8holdfast9*
.text._ZSt24__merge_sort_with_bufferIN9__gnu_cxx17__normal_iteratorIPSt* .text._ZSt28*
.text._ZSt29_Rb* .text._ZSt3m* .text._ZSt4swapINSt* .text._ZSt5* .text._ZSt7isspace*
.text._ZSt8erase* .text._ZSt8to* .text._ZSt9boolalpha* .text._ZSt9use_facetISt* .text._ZSteq*
.text._ZStlsIc* .text._ZStmi* .text._ZStpl* .text._ZStssIN* .text._ZStssIc* .text._ZZN3CLI3*
.text._ZZN3CLI6detail5rtrim* .text._ZZN4toml2v34impl1*
.text._ZZN8holdfast10each_fieldINS_6python8protocol11Pillar*
.text._ZZN8holdfast10each_fieldINS_6python8protocol13*
.text._ZZN8holdfast10each_fieldINS_6python8protocol3Ask*
.text._ZZN8holdfast10each_fieldINS_6python8protocol3Bus*
.text._ZZN8holdfast10each_fieldINS_6python8protocol4Done*
.text._ZZN8holdfast10each_fieldINS_6python8protocol4Salt*
.text._ZZN8holdfast10each_fieldINS_6python8protocol5Start*
.text._ZZN8holdfast10each_fieldINS_6python8protocol6*
.text._ZZN8holdfast10each_fieldINS_6python8protocol7*
.text._ZZN8holdfast10each_fieldINS_6python8protocol8*
.text._ZZN8holdfast10each_fieldINS_6python8protocol9Timetable*
.text._ZZN8holdfast12_GLOBAL__N_112memory* .text._ZZN8holdfast12process* .text._ZZN8holdfast2io12*
.text._ZZN8holdfast2io6* .text._ZZN8holdfast3log* .text._ZZN8holdfast4jobs11RunningJobs4look*
.text._ZZN8holdfast4link10* .text._ZZN8holdfast4link11RequestPool8add*
.text._ZZN8holdfast4link4Link7request* .text._ZZN8holdfast4link8*
.text._ZZN8holdfast4wire12_GLOBAL__N_18seal* .text._ZZN8holdfast5guard10*
.text._ZZN8holdfast5spool10DiskThread6* .text._ZZN8holdfast5spool10DiskThreadC*
.text._ZZN8holdfast5spool5Spool4Impl2* .text._ZZN8holdfast5trial12_GLOBAL__N_119connection*
.text._ZZN8holdfast5trial15* .text._ZZN8holdfast6config12_GLOBAL__N_113is*
.text._ZZN8holdfast6config12_GLOBAL__N_16expand* .text._ZZN8holdfast6config13resolve*
.text._ZZN8holdfast6config2* .text._ZZN8holdfast6minion*
.text._ZZN8holdfast6python11GroupWorker13take* .text._ZZN8holdfast6python5CodecINS0_8protocol3Ask*
.text._ZZN8holdfast6python5CodecINS0_8protocol3Bus* .text._ZZN8holdfast6python5CodecINS0_8protocol4*
.text._ZZN8holdfast6python5CodecINS0_8protocol5* .text._ZZN8holdfast6python5CodecINS0_8protocol6*
.text._ZZN8holdfast6python5CodecINS0_8protocol7* .text._ZZN8holdfast6python5CodecINS0_8protocol8*
.text._ZZN8holdfast6python6* .text._ZZN8holdfast6python8to* .text._ZZN8holdfast7monitor11*
.text._ZZN8holdfast7monitor12_GLOBAL__N_111time*
.text._ZZN8holdfast8failover11AddressRace16handle_addressesERKSt6vectorINS_9IpAddressESaIS3_EEENKUlRKS3_E_cl*
.text._ZZN8holdfast8resolver11* .text._ZZNK8holdfast2io* .text._ZZNK8holdfast4jobs3*
.text._ZZNK8holdfast4wire12* .text._ZZNK8holdfast4wire6* .text._ZZNK8holdfast5trial8Accepted4save*
.text._ZZNK8holdfast6* .text._ZZZN8holdfast6config* .text._Zd* .text._Znam* .text._Znwm
.text._ZnwmR* .text.__cxa_guard_acquire* .text.__cxa_guard_release* .text.__cxa_thread* .text.__tcf*
.text._crypto* .text._dopr* .text._mprotect* .text._sodium* .text.addTo* .text.aes_128_cbc_get*
.text.aes_128_cbc_hmac* .text.aes_128_ccm* .text.aes_128_cfb1_get* .text.aes_128_cfb8_get*
.text.aes_128_cfb_get* .text.aes_128_ctr_get* .text.aes_128_ecb_get* .text.aes_128_gcm*
.text.aes_128_ofb_get* .text.aes_128_wrap* .text.aes_128_xts_get* .text.aes_192_cbc*
.text.aes_192_ccm* .text.aes_192_cfb1_get* .text.aes_192_cfb8_get* .text.aes_192_cfb_get*
.text.aes_192_ctr_get* .text.aes_192_ecb_get* .text.aes_192_gcm* .text.aes_192_ofb_get*
.text.aes_192_wrap* .text.aes_256_* .text.aes_cbc_cts_gettable* .text.aes_cts* .text.aes_freectx*
.text.aes_gettable* .text.alg_copy* .text.algorithm* .text.allo* .text.ameth* .text.api*
.text.appendAll* .text.appendOne* .text.applyAffinity* .text.argon* .text.asn1_check* .text.asn1_d*
.text.asn1_get* .text.asn1_item_e* .text.asn1_primitive* .text.asn1_template_clear*
.text.asn1_template_ex_d* .text.asn1_template_n* .text.autoIncBegin* .text.b64_byte_to_char*
.text.bin* .text.bio_core* .text.bio_read* .text.blake2b512_get* .text.blake2b_compress_avx*
.text.blake2s256_get* .text.bn2binpad* .text.bn_add* .text.bn_c2i* .text.bn_cmp* .text.bn_correct*
.text.bn_div_fixed* .text.bn_expand* .text.bn_fr* .text.bn_get_bits* .text.bn_init* .text.bn_lshift*
.text.bn_mod* .text.bn_mul_add* .text.bn_mul_comba* .text.bn_mul_fixed* .text.bn_mul_mont*
.text.bn_mul_normal* .text.bn_mul_recursive* .text.bn_mul_words* .text.bn_new* .text.bn_rshift*
.text.bn_secure* .text.bn_sub* .text.bn_to_mont* .text.bn_wexpand* .text.bnrand* .text.bread*
.text.btreeBegin* .text.btreeC* .text.btreeEnd* .text.btreeGet* .text.btreeIn* .text.btreeLast*
.text.btreeNext* .text.btreeOverwriteC* .text.btreePageFrom* .text.btreeParseCellPtr*
.text.btreeRelease* .text.c2i* .text.call* .text.canon* .text.cellSizePtrIdx*
.text.cellSizePtrTable* .text.chacha20_get_params* .text.chacha20_gettable*
.text.chacha20_poly1305_get_params* .text.chacha20_poly1305_gettable* .text.cipher_generic*
.text.cipher_hw_aesni_cbc* .text.cipher_hw_aesni_ecb* .text.cipher_hw_aesni_initkey*
.text.clean_tbuf* .text.cleanup_* .text.clearSelect* .text.closeCursors* .text.closeUnix*
.text.codeAll* .text.codeApply* .text.codeCompare* .text.codeEquality* .text.codeInteger*
.text.codeOffset* .text.collect_all* .text.collect_decoder* .text.collect_keymgmt* .text.column*
.text.computeIndex* .text.constInsert* .text.construct_decoder* .text.construct_evp*
.text.context_init* .text.core_bio* .text.core_get_libctx* .text.createCollation*
.text.createFunction* .text.create_global* .text.crypto_aead_xchacha20poly1305_ietf_keygen*
.text.crypto_generichash* .text.crypto_hash* .text.ctr_* .text.d2i_PUBKEY_int* .text.d2i_R*
.text.d2i_X509_P* .text.database* .text.db* .text.decodeFlags* .text.decoder* .text.default_c*
.text.default_fixup* .text.deflt_query* .text.del* .text.der2key_check* .text.der2key_decode
.text.der2key_freectx* .text.der2key_newctx* .text.destruct* .text.disable* .text.do_all*
.text.do_err* .text.do_one* .text.do_sigver* .text.doa* .text.drbg_ctr* .text.dropCell* .text.duped*
.text.encode_pkcs* .text.enlarge* .text.epki2pki_freectx* .text.epki2pki_newctx* .text.err_*
.text.est* .text.evp_asym* .text.evp_cipher_cache* .text.evp_cipher_free .text.evp_cipher_from*
.text.evp_cipher_init* .text.evp_cipher_new* .text.evp_cipher_up* .text.evp_decodeblock*
.text.evp_do* .text.evp_generic* .text.evp_get_digestbyname* .text.evp_is* .text.evp_keymgmt_f*
.text.evp_keymgmt_get* .text.evp_keymgmt_has* .text.evp_keymgmt_load* .text.evp_keymgmt_match*
.text.evp_keymgmt_up* .text.evp_keymgmt_util_assign* .text.evp_keymgmt_util_cache_keyinfo*
.text.evp_keymgmt_util_clear* .text.evp_keymgmt_util_export_to* .text.evp_keymgmt_util_has*
.text.evp_keymgmt_util_ma* .text.evp_keymgmt_util_query* .text.evp_m* .text.evp_names*
.text.evp_pkey_asym* .text.evp_pkey_cmp* .text.evp_pkey_ctx_ctrl_int* .text.evp_pkey_ctx_ctrl_to*
.text.evp_pkey_ctx_free* .text.evp_pkey_ctx_set_params_strict* .text.evp_pkey_ctx_st*
.text.evp_pkey_ctx_use* .text.evp_pkey_export* .text.evp_pkey_free* .text.evp_pkey_get0_R*
.text.evp_pkey_get_legacy* .text.evp_pkey_meth* .text.evp_pkey_name* .text.evp_pkey_signature*
.text.evp_rand_fr* .text.evp_rand_generate* .text.evp_rand_lock* .text.evp_rand_u*
.text.evp_signature* .text.execute* .text.exprAnalyze* .text.exprDup* .text.exprIdx*
.text.exprImplies* .text.exprIs* .text.exprListDelete* .text.exprMightBeIndexed
.text.exprNodeIsConstant .text.fileHas* .text.fill_segment_avx2* .text.filter_on* .text.finalDb*
.text.findConst* .text.findElement* .text.findReusable* .text.find_ameth* .text.find_call*
.text.fixExpr* .text.fixSelect* .text.fix_cipher_md* .text.fix_md* .text.fix_rsa_padding*
.text.fmtint* .text.freeEphemeral* .text.freeP4* .text.freeSpace* .text.function*
.text.gatherSelectWindowsCallback* .text.getAnd* .text.getCell* .text.getPage* .text.getSafety*
.text.get_and* .text.get_de* .text.get_entropy* .text.get_error* .text.get_evp* .text.get_global*
.text.get_legacy* .text.get_md* .text.get_parent* .text.get_provider* .text.get_ptr* .text.get_size*
.text.get_string* .text.getrn* .text.growOp* .text.hasHigh* .text.heap* .text.heightOfExpr*
.text.help* .text.hmac_ctx* .text.hmac_f* .text.hmac_get_ctx* .text.hmac_init* .text.hmac_new*
.text.hmac_set* .text.hmac_update* .text.impl_cache_flush_alg* .text.impl_cache_free* .text.inc_*
.text.infopair_copy* .text.infopair_free* .text.init_thread_destructor* .text.inner_evp*
.text.inner_ossl_decoder* .text.insertElement* .text.int_bn* .text.int_ctx* .text.int_err*
.text.int_rsa_free* .text.internal_f* .text.invalidateAll* .text.invalidateTemp* .text.isDup*
.text.journal* .text.keccak_224_get* .text.keccak_256_get* .text.keccak_384_get*
.text.keccak_512_get* .text.keccak_kmac_128_get* .text.keccak_kmac_256_get* .text.keymgmt*
.text.keyword* .text.lh* .text.ln* .text.lookup_translation* .text.makeColumn* .text.matchQuality*
.text.match_ch* .text.match_key* .text.md5_get* .text.md5_sha1_get* .text.mem_* .text.memjrnlClose*
.text.memjrnlFree* .text.memjrnlTruncate* .text.memjrnlWrite* .text.moveToLeftmost* .text.moveToR*
.text.msblob2key_does* .text.msblob2key_freectx* .text.msblob2rsa* .text.namemap* .text.newDatabase*
.text.nocase* .text.nolockClose* .text.null_get_params* .text.null_gettable_ctx* .text.nullmd_get*
.text.nullstrcmp* .text.number* .text.o_names* .text.obj_cmp* .text.obj_lock* .text.obj_name*
.text.op_cache* .text.openD* .text.openssl* .text.operator* .text.ossl_X509_P* .text.ossl_algorithm*
.text.ossl_asn1_do* .text.ossl_asn1_enc* .text.ossl_asn1_get_field* .text.ossl_asn1_item_e*
.text.ossl_asn1_primitive* .text.ossl_asn1_string* .text.ossl_asn1_template*
.text.ossl_bio_core_globals_new* .text.ossl_bio_new* .text.ossl_bio_prov* .text.ossl_bn_get_libctx*
.text.ossl_bsearch* .text.ossl_c2i_ASN1_B* .text.ossl_c2i_ASN1_O* .text.ossl_c2i_uint*
.text.ossl_child_prov_ctx_new* .text.ossl_cipher_aead_gettable* .text.ossl_cipher_capable*
.text.ossl_cipher_generic_block_update* .text.ossl_cipher_generic_dinit*
.text.ossl_cipher_generic_einit* .text.ossl_cipher_generic_get* .text.ossl_cipher_generic_init*
.text.ossl_cipher_generic_reset* .text.ossl_cipher_generic_set_ctx*
.text.ossl_cipher_generic_stream_update* .text.ossl_cipher_hw_generic_ctr* .text.ossl_core*
.text.ossl_crypto_new* .text.ossl_ctx_global* .text.ossl_ctype* .text.ossl_d2i_PU*
.text.ossl_d2i_X5* .text.ossl_decoder_cache_new* .text.ossl_decoder_ctx_add* .text.ossl_decoder_f*
.text.ossl_decoder_get* .text.ossl_decoder_instance_dup* .text.ossl_decoder_instance_free*
.text.ossl_decoder_instance_new .text.ossl_decoder_parsed* .text.ossl_decoder_up*
.text.ossl_default* .text.ossl_digest* .text.ossl_do_ex* .text.ossl_drbg_clear*
.text.ossl_drbg_enable* .text.ossl_drbg_get* .text.ossl_drbg_lock* .text.ossl_drbg_set*
.text.ossl_drbg_unlock* .text.ossl_err_get* .text.ossl_err_load* .text.ossl_fnv* .text.ossl_ht_get*
.text.ossl_ht_insert* .text.ossl_ht_new* .text.ossl_ht_strcase* .text.ossl_ifc* .text.ossl_in*
.text.ossl_isdigit* .text.ossl_l* .text.ossl_method* .text.ossl_namemap* .text.ossl_obj_obj*
.text.ossl_obj_read* .text.ossl_obj_unlock* .text.ossl_param_build_set_bn
.text.ossl_param_build_set_multi* .text.ossl_parse* .text.ossl_pool_acquire* .text.ossl_prop_defn*
.text.ossl_property_defns_new* .text.ossl_property_f* .text.ossl_property_get*
.text.ossl_property_has* .text.ossl_property_match* .text.ossl_property_name
.text.ossl_property_parse* .text.ossl_property_str .text.ossl_property_string
.text.ossl_property_string_data_new* .text.ossl_property_unlock* .text.ossl_property_value*
.text.ossl_property_write* .text.ossl_prov_bio* .text.ossl_prov_cache*
.text.ossl_prov_cipher_hw_aes_cbc .text.ossl_prov_cipher_hw_aes_ctr*
.text.ossl_prov_cipher_hw_aes_ecb* .text.ossl_prov_conf_ctx_new* .text.ossl_prov_ctx_get0*
.text.ossl_prov_ctx_new* .text.ossl_prov_ctx_set* .text.ossl_prov_d* .text.ossl_prov_is*
.text.ossl_prov_seeding* .text.ossl_provider_c* .text.ossl_provider_doall*
.text.ossl_provider_libctx* .text.ossl_provider_query* .text.ossl_provider_set_operation*
.text.ossl_provider_store_new* .text.ossl_provider_test* .text.ossl_provider_unquery*
.text.ossl_provider_up_ref .text.ossl_pw_clear* .text.ossl_pw_enable*
.text.ossl_pw_passphrase_callback_dec* .text.ossl_rand_ctx_new* .text.ossl_rand_drbg_new*
.text.ossl_rand_pool* .text.ossl_rcu_assign* .text.ossl_rcu_lock_new* .text.ossl_rcu_uptr*
.text.ossl_read* .text.ossl_rsa_check_factors* .text.ossl_rsa_digestinfo* .text.ossl_rsa_get0*
.text.ossl_rsa_is* .text.ossl_rsa_key_op* .text.ossl_rsa_multip_info_free
.text.ossl_rsa_padding_add_PKCS1_O* .text.ossl_rsa_param* .text.ossl_rsa_set0_libctx*
.text.ossl_rsa_todata* .text.ossl_rsa_verify .text.ossl_sa_* .text.ossl_self_test_set_callback_new*
.text.ossl_spki* .text.ossl_stored_namemap_new* .text.ossl_thread* .text.ossl_tolower*
.text.out2Prerelease.isra* .text.pageFind* .text.pageReinit* .text.pagerAdd* .text.pagerExclusive*
.text.pagerF* .text.pagerLock* .text.pagerOpen* .text.pagerPagecount* .text.pagerStress*
.text.pagerUnlockAnd* .text.pagerWal* .text.pager_e* .text.pager_reset* .text.pager_unlock*
.text.pager_w* .text.parse_name* .text.parse_unquoted* .text.parse_value* .text.parserDouble*
.text.pcache* .text.pd* .text.pem2der_decode* .text.pem2der_freectx* .text.pem2der_newctx*
.text.pem_free* .text.pem_malloc* .text.pkey_asn* .text.pkey_set* .text.posix* .text.pragmaLocate*
.text.printfTemp* .text.prop* .text.provider_activate* .text.provider_new* .text.pthread*
.text.ptrmapP* .text.put_decoder* .text.put_evp* .text.pvk2key_does* .text.pvk2key_freectx*
.text.pvk2rsa* .text.query* .text.rand_* .text.randombytes* .text.readDb* .text.recomputeColumnsNot*
.text.release* .text.reserve_decoder* .text.reserve_evp* .text.resize* .text.resolveA*
.text.resolveExpr* .text.resolveOrderGroup* .text.resolveP* .text.resolveSelect* .text.return*
.text.robust* .text.rsa_adjust* .text.rsa_blinding* .text.rsa_c* .text.rsa_d* .text.rsa_encrypt*
.text.rsa_free* .text.rsa_get_blinding* .text.rsa_get_params* .text.rsa_has* .text.rsa_init*
.text.rsa_load* .text.rsa_match* .text.rsa_new_intern* .text.rsa_newctx* .text.rsa_ossl*
.text.rsa_pub_decode* .text.rsa_set_ctx_params* .text.rsa_settable_ctx_params* .text.rsa_setup_md*
.text.rsa_sigalg_set_ctx* .text.rsa_sign* .text.rsa_verify_* .text.rtrim* .text.sa_doall*
.text.sanitize* .text.save* .text.see* .text.selectAdd* .text.selectExpander* .text.selectInner*
.text.setAll* .text.setGetter* .text.setPragma* .text.setSector* .text.set_legacy*
.text.setupLookaside* .text.sha1_dupctx* .text.sha1_freectx* .text.sha1_get* .text.sha1_internal*
.text.sha1_newctx* .text.sha1_set_ctx* .text.sha224_copyctx* .text.sha224_get* .text.sha256_192_get*
.text.sha256_copyctx* .text.sha256_dupctx* .text.sha256_freectx* .text.sha256_get*
.text.sha256_internal* .text.sha256_newctx* .text.sha384_get* .text.sha3_224_get*
.text.sha3_256_get* .text.sha3_384_get* .text.sha3_512_get* .text.sha512_224_get*
.text.sha512_256_get* .text.sha512_get* .text.shake_128_get* .text.shake_256_get* .text.sk*
.text.sn* .text.sodium* .text.spki2typespki_freectx* .text.spki2typespki_newctx*
.text.sqlite3AddColumn* .text.sqlite3AddPrimary* .text.sqlite3Allocate* .text.sqlite3Analysis*
.text.sqlite3Api* .text.sqlite3Atoi* .text.sqlite3AuthCheck* .text.sqlite3Autoincrement*
.text.sqlite3Begin* .text.sqlite3Bi* .text.sqlite3BtreeBegin* .text.sqlite3BtreeCommit*
.text.sqlite3BtreeCursor* .text.sqlite3BtreeFirst* .text.sqlite3BtreeGet* .text.sqlite3BtreeIndex*
.text.sqlite3BtreeInsert* .text.sqlite3BtreeLast* .text.sqlite3BtreeNext* .text.sqlite3BtreeOpen*
.text.sqlite3BtreeS* .text.sqlite3BtreeTable* .text.sqlite3BtreeUpdate* .text.sqlite3Change*
.text.sqlite3CheckObject* .text.sqlite3CloseSavepoints* .text.sqlite3CodeVerifySchema*
.text.sqlite3ColumnColl* .text.sqlite3ColumnDefault* .text.sqlite3ColumnType* .text.sqlite3Compare*
.text.sqlite3Complete* .text.sqlite3CreateFunc* .text.sqlite3CreateIndex* .text.sqlite3Db*
.text.sqlite3Dec* .text.sqlite3Default* .text.sqlite3DeleteColumn* .text.sqlite3DeleteT*
.text.sqlite3Dequote .text.sqlite3DequoteToken* .text.sqlite3End* .text.sqlite3Error
.text.sqlite3Expire* .text.sqlite3Expr .text.sqlite3ExprAffinity* .text.sqlite3ExprAlloc*
.text.sqlite3ExprAnd* .text.sqlite3ExprAssign* .text.sqlite3ExprCan* .text.sqlite3ExprCheckHeight*
.text.sqlite3ExprCode .text.sqlite3ExprCodeExpr* .text.sqlite3ExprCodeGet*
.text.sqlite3ExprCodeLoad* .text.sqlite3ExprCodeRun* .text.sqlite3ExprCodeT* .text.sqlite3ExprCol*
.text.sqlite3ExprCompare* .text.sqlite3ExprDe* .text.sqlite3ExprDup* .text.sqlite3ExprFunction
.text.sqlite3ExprIfFalse* .text.sqlite3ExprImpliesExpr* .text.sqlite3ExprIsConstant*
.text.sqlite3ExprIsInteger* .text.sqlite3ExprIsVector* .text.sqlite3ExprList* .text.sqlite3ExprNN*
.text.sqlite3ExprSet* .text.sqlite3ExprSkip* .text.sqlite3ExprVector* .text.sqlite3ExprWalk*
.text.sqlite3Fault* .text.sqlite3FindColl* .text.sqlite3FindDb* .text.sqlite3FindFunction*
.text.sqlite3FindIndex* .text.sqlite3FindTable* .text.sqlite3Finish* .text.sqlite3Fix*
.text.sqlite3FkRequired* .text.sqlite3Free* .text.sqlite3Function* .text.sqlite3GenerateCo*
.text.sqlite3GenerateIndex* .text.sqlite3GenerateRowIndex* .text.sqlite3GetBoolean*
.text.sqlite3GetInt* .text.sqlite3GetT* .text.sqlite3GetU* .text.sqlite3GetV* .text.sqlite3Has*
.text.sqlite3IdListDelete* .text.sqlite3IndexAffinity* .text.sqlite3Init* .text.sqlite3Insert*
.text.sqlite3Invalid* .text.sqlite3IsBinary* .text.sqlite3IsR* .text.sqlite3Journal*
.text.sqlite3Key* .text.sqlite3Loc* .text.sqlite3LogEst .text.sqlite3LogEstAdd*
.text.sqlite3Lookaside* .text.sqlite3MPrintf* .text.sqlite3Malloc* .text.sqlite3May*
.text.sqlite3Mem* .text.sqlite3MultiWrite* .text.sqlite3Mutex* .text.sqlite3Name*
.text.sqlite3Nested* .text.sqlite3OomClear* .text.sqlite3OpenTable* .text.sqlite3Os* .text.sqlite3P*
.text.sqlite3Read* .text.sqlite3Realloc* .text.sqlite3Refill* .text.sqlite3Release*
.text.sqlite3Reprepare* .text.sqlite3Resolve* .text.sqlite3RunParser* .text.sqlite3Safety*
.text.sqlite3Schema* .text.sqlite3Select* .text.sqlite3SetText* .text.sqlite3Shadow*
.text.sqlite3SrcListAppend .text.sqlite3SrcListAppendFrom* .text.sqlite3SrcListAssign*
.text.sqlite3SrcListD* .text.sqlite3SrcListIndexed* .text.sqlite3SrcListLookup*
.text.sqlite3SrcListShift* .text.sqlite3St* .text.sqlite3System* .text.sqlite3Table*
.text.sqlite3TriggerColmask* .text.sqlite3Triggers* .text.sqlite3Two* .text.sqlite3Up*
.text.sqlite3VListNum* .text.sqlite3VM* .text.sqlite3Value* .text.sqlite3Varint*
.text.sqlite3VdbeAdd* .text.sqlite3VdbeAppend* .text.sqlite3VdbeBoolean* .text.sqlite3VdbeC*
.text.sqlite3VdbeDelete .text.sqlite3VdbeExec* .text.sqlite3VdbeExplainPop*
.text.sqlite3VdbeFinalize* .text.sqlite3VdbeFree* .text.sqlite3VdbeG* .text.sqlite3VdbeHalt*
.text.sqlite3VdbeIntValue* .text.sqlite3VdbeJumpHere .text.sqlite3VdbeLoad* .text.sqlite3VdbeMake*
.text.sqlite3VdbeMemClear* .text.sqlite3VdbeMemGrow* .text.sqlite3VdbeMemIntegerify*
.text.sqlite3VdbeMemMake* .text.sqlite3VdbeMemRelease .text.sqlite3VdbeMemS*
.text.sqlite3VdbeMemToo* .text.sqlite3VdbeRecordCompare .text.sqlite3VdbeRes*
.text.sqlite3VdbeReusable* .text.sqlite3VdbeSe* .text.sqlite3VdbeSorterInit*
.text.sqlite3VdbeSorterReset* .text.sqlite3VdbeSwap* .text.sqlite3VdbeT* .text.sqlite3View*
.text.sqlite3VtabOverload* .text.sqlite3VtabSavepoint* .text.sqlite3WalDefault* .text.sqlite3WalEnd*
.text.sqlite3Walk* .text.sqlite3WhereBegin* .text.sqlite3WhereClause* .text.sqlite3WhereEnd*
.text.sqlite3WhereExplainOne* .text.sqlite3WhereExprAnalyze* .text.sqlite3WhereExprUsage*
.text.sqlite3WhereFind* .text.sqlite3WhereGet* .text.sqlite3WhereSplit* .text.sqlite3WithDup*
.text.sqlite3WithPush* .text.sqlite3_bind* .text.sqlite3_clear* .text.sqlite3_column*
.text.sqlite3_config* .text.sqlite3_create* .text.sqlite3_db* .text.sqlite3_errcode*
.text.sqlite3_exec* .text.sqlite3_f* .text.sqlite3_get* .text.sqlite3_initialize* .text.sqlite3_log*
.text.sqlite3_m* .text.sqlite3_o* .text.sqlite3_prepare_v* .text.sqlite3_randomness*
.text.sqlite3_reset* .text.sqlite3_snprintf* .text.sqlite3_step* .text.sqlite3_str_append
.text.sqlite3_str_vappendf* .text.sqlite3_stricmp* .text.sqlite3_strnicmp* .text.sqlite3_total*
.text.sqlite3_uri* .text.sqlite3_value_b* .text.sqlite3_value_t* .text.sqlite3_vfs*
.text.sqlite3_vmprintf* .text.sqlite3_wal_autocheckpoint* .text.sqlite3_wal_hook* .text.stack*
.text.startup* .text.strAccum* .text.subjournal* .text.sync* .text.term* .text.timer_less*
.text.token* .text.triggerS* .text.type_specific* .text.uint32_c2i* .text.unixAccess* .text.unixDe*
.text.unixEnter* .text.unixFile* .text.unixFull* .text.unixLeave* .text.unixLock .text.unixOpen*
.text.unixR* .text.unixSync* .text.unixUnmapfile* .text.unixWrite* .text.unlikely._ZNSt17*
.text.unlock* .text.unreserve_decoder* .text.unreserve_evp* .text.upsert* .text.uv__async_io*
.text.uv__async_start* .text.uv__backend* .text.uv__calloc* .text.uv__fd* .text.uv__hrtime*
.text.uv__io* .text.uv__kernel* .text.uv__loop_alive* .text.uv__m* .text.uv__next*
.text.uv__nonblock_ioctl* .text.uv__open* .text.uv__platform_invalidate*
.text.uv__platform_loop_init* .text.uv__poll* .text.uv__process_init* .text.uv__queue* .text.uv__r*
.text.uv__signal_block* .text.uv__signal_c* .text.uv__signal_event* .text.uv__signal_first*
.text.uv__signal_global* .text.uv__signal_handler* .text.uv__signal_lock*
.text.uv__signal_loop_once* .text.uv__signal_register* .text.uv__signal_start*
.text.uv__signal_unlock* .text.uv__slurp* .text.uv__timer* .text.uv__update* .text.uv__work_done*
.text.uv_async* .text.uv_close* .text.uv_is_active* .text.uv_loop_init* .text.uv_mutex_init*
.text.uv_once* .text.uv_p* .text.uv_ref* .text.uv_run* .text.uv_rwlock_init* .text.uv_signal*
.text.uv_timer* .text.uv_u* .text.valueFrom* .text.valueTo* .text.vdbeChange* .text.vdbeClose*
.text.vdbeCompare* .text.vdbeFree* .text.vdbeMergeEngineFree* .text.vdbeSafety*
.text.vdbeSorterJoin* .text.vdbeSorterRecord* .text.vdbeUnbind* .text.verifyDb* .text.vfs*
.text.walChecksum* .text.walEncode* .text.walFind* .text.walHash* .text.walIndex* .text.walL*
.text.walShm* .text.walTry* .text.walUnlock* .text.walWrite* .text.whereClause* .text.whereInfo*
.text.whereInterstage* .text.whereLoopAddBtree* .text.whereLoopC* .text.whereLoopFind*
.text.whereLoopInsert* .text.whereLoopOutput* .text.wherePath* .text.whereScan* .text.whereUsable*
.text.write* .text.x509_pubkey_decode* .text.x509_pubkey_ex_d* .text.x509_pubkey_ex_free*
.text.x509_pubkey_ex_populate* .text.x509_pubkey_set* .text.zeroPage*)
/* A restart, a command, a highstate, a status and a master that moves */
*(.text._ZN3fmt3v106detail14format_decimalIcjE* .text._ZN3fmt3v106detail6bufferIc*
.text._ZN6spdlog1* .text._ZN6spdlog5sinks16stdout_sink_baseINS_7details17console_nullmutexEE3log*
.text._ZN6spdlog6logger8sink* .text._ZN6spdlog7details1* .text._ZN6spdlog7details2os*
.text._ZN7msgpack2v3* .text._ZN8holdfast12_GLOBAL__N_16Daemon4stop* .text._ZN8holdfast13Identity*
.text._ZN8holdfast2io12_GLOBAL__N_19* .text._ZN8holdfast2io4Loop9run* .text._ZN8holdfast2io7*
.text._ZN8holdfast3catIJNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEA19*
.text._ZN8holdfast3catIJNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEcS6_E*
.text._ZN8holdfast3catIJmE* .text._ZN8holdfast3log* .text._ZN8holdfast4jobs*
.text._ZN8holdfast4link10Connection1* .text._ZN8holdfast4link10ConnectionD*
.text._ZN8holdfast4link4* .text._ZN8holdfast4link6* .text._ZN8holdfast4wire15Message*
.text._ZN8holdfast5FaultC2ER* .text._ZN8holdfast5spool*
.text._ZN8holdfast5trial12_GLOBAL__N_110read* .text._ZN8holdfast5trial15ConnectionTrial11store*
.text._ZN8holdfast5trial7* .text._ZN8holdfast5trial8Job* .text._ZN8holdfast5trial9*
.text._ZN8holdfast6SourceC* .text._ZN8holdfast6config6Config7restore* .text._ZN8holdfast6python11*
.text._ZN8holdfast6python12AddedEnginesD* .text._ZN8holdfast6python12Leave*
.text._ZN8holdfast6python3*
.text._ZN8holdfast6python5CodecISt3mapINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEES8_St4lessIS8_ESaISt4pairIKS8_S8_EEEE5write*
.text._ZN8holdfast6python7EnginesD* .text._ZN8holdfast6python7Workers* .text._ZN8holdfast6python8*
.text._ZN8holdfast7* .text._ZN8holdfast8JobLayer1* .text._ZN8holdfast8JobLayer5*
.text._ZN8holdfast8failover5Group* .text._ZN8holdfast8resolver12_GLOBAL__N_18words*
.text._ZN8holdfast8resolver4* .text._ZN8holdfast8resolver8*
.text._ZN9__gnu_cxx5__ops10_Iter_predIZN8holdfast8resolver*
.text._ZN9__gnu_cxx5__ops12_Iter_negateIZN8holdfast*
.text._ZNK7msgpack2v36detail7contextINS1_12parse_helperIN8holdfast4wire12_GLOBAL__N_111ShapeFinderEEEE6map*
.text._ZNK8holdfast12* .text._ZNK8holdfast4jobs11R* .text._ZNK8holdfast4jobs7*
.text._ZNK8holdfast5hooks* .text._ZNK8holdfast5spool* .text._ZNK8holdfast5trial8Accepted1*
.text._ZNK8holdfast7masters* .text._ZNK8holdfast9* .text._ZNKSt13unordered* .text._ZNKSt14default*
.text._ZNKSt3* .text._ZNKSt4lessIN8holdfast5spool* .text._ZNKSt5deque* .text._ZNKSt8_Rb_treeIN*
.text._ZNSt10_Hashtable* .text._ZNSt11_Deque_baseISt* .text._ZNSt14_Function*
.text._ZNSt15_Deque_iteratorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEERS5_PS5_Epp*
.text._ZNSt17_Function_handlerIFN2tl8expectedIvN8holdfast5ErrorEEEvEZNS2_5trial*
.text._ZNSt17_Function_handlerIFNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEv*
.text._ZNSt17_Function_handlerIFb*
.text._ZNSt17_Function_handlerIFvN2tl8expectedIN8holdfast5ValueENS2_5ErrorEEEEZNS2_7control*
.text._ZNSt17_Function_handlerIFvN2tl8expectedINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEN8holdfast3api12RequestErrorEEEEZNS8_5spool*
.text._ZNSt17_Function_handlerIFvN2tl8expectedIi*
.text._ZNSt17_Function_handlerIFvN8holdfast2io10ExitStatusEEZNS0_4jobs*
.text._ZNSt17_Function_handlerIFvN8holdfast4jobs* .text._ZNSt17_Function_handlerIFvN8holdfast5spool*
.text._ZNSt17_Function_handlerIFvN8holdfast6python*
.text._ZNSt17_Function_handlerIFvRKN2tl8expectedIN*
.text._ZNSt17_Function_handlerIFvRKN8holdfast5FaultEEZNS0_4link4*
.text._ZNSt17_Function_handlerIFvRKSt8optionalIN8holdfast5ErrorEEEZN*
.text._ZNSt17_Function_handlerIFvRN8holdfast5spool7StorageERKNS1_7OptionsEEZN*
.text._ZNSt17_Function_handlerIFvRN8holdfast6minion5StateENSt6chrono10time_pointINS4_3_V212steady_clockENS4_8durationIlSt5ratioILl1ELl1000000EEEEEEEZNS0_6python11GroupWorker1*
.text._ZNSt17_Function_handlerIFvSt* .text._ZNSt17_Function_handlerIFvb*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast12_GLOBAL__N_16Daemon4stop*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4jobs8Executor5watch*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4jobs9*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4link4Dial*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast4link6*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast5spool1*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast5trial9*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast6python7Workers18refresh*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast7*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast8resolver11*
.text._ZNSt17_Function_handlerIFvvEZN8holdfast8resolver4* .text._ZNSt17_Function_handlerIFvvEZZN*
.text._ZNSt23_Sp_counted_ptr_inplaceIN8holdfast*
.text._ZNSt23_Sp_counted_ptr_inplaceIZN8holdfast5trial9EditWatch4readEvE5SightSaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt23_Sp_counted_ptr_inplaceIiSaIvELN9__gnu_cxx12_Lock_policyE2EE10*
.text._ZNSt23_Sp_counted_ptr_inplaceImSaIvELN9__gnu_cxx12_Lock_policyE2EE10* .text._ZNSt3_V26rotate*
.text._ZNSt3mapIN* .text._ZNSt5dequeIN8holdfast4* .text._ZNSt5dequeIN8holdfast6python*
.text._ZNSt5dequeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE9push*
.text._ZNSt5dequeISt* .text._ZNSt6thread11_State_implINS_8_InvokerISt5tupleIJZN8holdfast5spool*
.text._ZNSt6vectorIN7msgpack* .text._ZNSt6vectorIN8holdfast3api*
.text._ZNSt6vectorIN8holdfast5spool8* .text._ZNSt6vectorIN8holdfast7masters*
.text._ZNSt6vectorIN8holdfast9*
.text._ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EEC*
.text._ZNSt6vectorISt8functionIFvRKN2tl8expectedIN8holdfast6python8protocol4DoneENS3_5ErrorEEEEESaISC_EED*
.text._ZNSt6vectorIm* .text._ZNSt7__cxx1110_* .text._ZNSt7__cxx114listIN8holdfast6python*
.text._ZNSt8_Rb* .text._ZNSt8functionIFvRKN2tl8expectedIN* .text._ZNSt8optionalIN8holdfast4jobs*
.text._ZSt13__invoke_implIvRZN8holdfast4jobs* .text._ZSt20uninitialized*
.text._ZSt25__unguarded_linear_insertIN9__gnu_cxx17__normal_iteratorIPNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt6vectorIS7_SaIS7_EEEENS0_5__ops14_Val_less*
.text._ZSt8__invokeIRZN8holdfast4jobs* .text._ZZN8holdfast10each*
.text._ZZN8holdfast12_GLOBAL__N_12* .text._ZZN8holdfast4* .text._ZZN8holdfast5*
.text._ZZN8holdfast6python11* .text._ZZN8holdfast6python5CodecINS0* .text._ZZN8holdfast8resolver*
.text._ZZNK8holdfast5trial8Accepted1* .text.accessPayload .text.balance .text.blob* .text.btreePa*
.text.chacha20_encrypt* .text.checkCo* .text.cl* .text.codeRow* .text.connection* .text.crypto_aead*
.text.crypto_core* .text.crypto_onetimeauth* .text.crypto_stream* .text.crypto_verify*
.text.freePage2* .text.freeTemp* .text.getOverflow* .text.getRow* .text.incrVacuum* .text.indexCell*
.text.invalidate* .text.lengthFunc* .text.pagerUnlock* .text.poly1* .text.ptrmap* .text.putVarint*
.text.sqlite3Btree* .text.sqlite3Close* .text.sqlite3CodeRow* .text.sqlite3Collapse*
.text.sqlite3DeleteFrom* .text.sqlite3E* .text.sqlite3Fk* .text.sqlite3Force* .text.sqlite3Generate*
.text.sqlite3I* .text.sqlite3Leave* .text.sqlite3Rollback* .text.sqlite3Trigger* .text.sqlite3Vdbe*
.text.sqlite3VtabUnlockList* .text.sqlite3Wal* .text.sqlite3_blob* .text.sqlite3_close*
.text.sqlite3_result* .text.store* .text.stream* .text.triggers* .text.unixClose*
.text.unixTruncate* .text.unixUnlock* .text.uv__async* .text.uv_stop* .text.vdbeMemClear*
.text.vdbeRecord* .text.wal* .text.zeroblob*)
/* Nor has it AVX-512. */
*libcrypto.a:*rsaz*(.text .text.*)
}
} INSERT BEFORE .text;

SECTIONS {
/* On a page of its own, or it would be executable. */
.rodata.used ALIGN(CONSTANT(MAXPAGESIZE)) : {
/* The linker merges these, so a run cannot tell them apart. */
EXCLUDE_FILE(*err.o *libssl.a:* *libpcre2-8.a:*) *(.rodata*.str1.* .rodata.cst*)
/* Read through pointers, which a run does not show. */
*obj_dat.o(.rodata.so)
*libsqlite3.a:*(.rodata .rodata.*)
/* Read for some numbers only. */
*floating_to_chars.o(.rodata.*DIGIT_TABLE* .rodata.*DOUBLE_POW5*)
/* A first start, a sign-in, a ping and rest */
*.ltrans*(.rodata)
*libcrypto.a:libcrypto-lib-aesni-x86_64.o(.rodata)
*libcrypto.a:libcrypto-lib-core_namemap.o(.rodata)
*libcrypto.a:libcrypto-lib-sha1-x86_64.o(.rodata)
*libcrypto.a:libcrypto-lib-sha256-x86_64.o(.rodata)
*libcrypto.a:libcrypto-lib-x86_64-mont5.o(.rodata)
*(.rodata.BU* .rodata.C.1* .rodata.C.2* .rodata.C.30* .rodata.C.31* .rodata.EVP_CIPHER_get*
.rodata.Krnd* .rodata.PA* .rodata._ZN12_GLOBAL__N_110fast_floatL20powers_of_ten_double*
.rodata._ZN12_GLOBAL__N_13ryuL17* .rodata._ZN4YAML1* .rodata._ZN4YAMLL1* .rodata._ZN6spdlog*
.rodata._ZN8holdfast12_GLOBAL__N_1L1* .rodata._ZN8holdfast2io12*
.rodata._ZN8holdfast3cli12_GLOBAL__N_1L14kShutdown* .rodata._ZN8holdfast4*
.rodata._ZN8holdfast5Valuea* .rodata._ZN8holdfast5adopt*
.rodata._ZN8holdfast5spool12_GLOBAL__N_1L13k* .rodata._ZN8holdfast5spool5*
.rodata._ZN8holdfast5trial12_GLOBAL__N_1L18k* .rodata._ZN8holdfast6config1* .rodata._ZN8holdfast6k*
.rodata._ZN8holdfast6minion* .rodata._ZN8holdfast6python1* .rodata._ZN8holdfast7*
.rodata._ZN8holdfast8failover4* .rodata._ZN8holdfast8failover6* .rodata._ZNK3C*
.rodata._ZNK4YAML5RegEx14MatchUncheckedINS_16Stream* .rodata._ZNK8holdfast* .rodata._ZNSt10*
.rodata._ZNSt11* .rodata._ZNSt17* .rodata._ZNSt6locale* .rodata._ZNSt7* .rodata._ZNSt8__detail1*
.rodata._ZNSt8__detail9* .rodata._ZSt1* .rodata._ZZNKSt* .rodata.__func__.0* .rodata.__func__.1
.rodata.__func__.14* .rodata.__func__.3 .rodata.__func__.4 .rodata._dopr* .rodata.a.* .rodata.aCode*
.rodata.aDigits* .rodata.aEnd* .rodata.aFlag* .rodata.aHard* .rodata.aKW* .rodata.aMJ* .rodata.aSt*
.rodata.aType* .rodata.aVal* .rodata.ai* .rodata.asn1_d* .rodata.asn1_item_embed*
.rodata.asn1_template* .rodata.bn* .rodata.chacha20_init* .rodata.ctype* .rodata.data_ascii*
.rodata.default_fixup* .rodata.deflt* .rodata.df* .rodata.digestinfo_sha1* .rodata.digestinfo_sha25*
.rodata.evp* .rodata.expr* .rodata.fmtinfo* .rodata.free* .rodata.iLength* .rodata.iOffset*
.rodata.iValue* .rodata.keymgmt* .rodata.ln* .rodata.mem* .rodata.nilbn* .rodata.nullRow*
.rodata.obj_objs* .rodata.ossl_asn1_item* .rodata.ossl_decoder* .rodata.ossl_lib* .rodata.ossl_pers*
.rodata.ossl_prov* .rodata.provider* .rodata.random* .rodata.readCookie* .rodata.resolve*
.rodata.rsa* .rodata.select* .rodata.setCookie* .rodata.setMeta* .rodata.sn* .rodata.sqlite*
.rodata.srpdata_ascii* .rodata.str4* .rodata.unix* .rodata.uv_close* .rodata.uv_run* .rodata.val.*
.rodata.x.* .rodata.yyFallback* .rodata.yyRule* .rodata.yy_action* .rodata.yy_default*
.rodata.yy_lookahead* .rodata.yy_reduce* .rodata.yy_shift* .rodata.zFake* .rodata.zKW*
.rodata.zMagic* .rodata.zText* .rodata.zeroHdr*)
/* A restart, a command, a highstate, a status and a master that moves */
*.ltrans*(.rodata)
*(.rodata._ZN8holdfast* .rodata._ZZN8holdfast* .rodata._pad* .rodata.open* .rodata.vdbe*)
}
} INSERT BEFORE .rodata;
