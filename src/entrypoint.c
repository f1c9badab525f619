// R looks for this symbol when it loads the package; extendr registers the routines.
#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>

void R_init_longfactor_extendr(DllInfo *dll);
void register_extendr_panic_hook(void);

void attribute_visible R_init_longfactor(DllInfo *dll) {
  register_extendr_panic_hook();
  R_init_longfactor_extendr(dll);
}
