! Works libgfortran's arrays and formats, or fails in the way that its argument names.
program numerics
  implicit none
  character(16) :: part
  call get_command_argument(1, part)
  call save_maps()
  call arrays(merge(8, 90, part == 'train'))
  print '(a, i0)', 'ok element ', element([4, 5, 6], merge(7, 2, part == 'bounds'))
  print '(a, i0)', 'ok quotient ', quotient(12, merge(0, 4, part == 'signal'))
  if (part /= 'train') call formats()
  if (part == 'library') read (part, *) part, part

contains
  subroutine arrays(n)
    integer, intent(in) :: n
    real(8) :: a(n, n), b(n, n)
    integer :: i
    a = reshape([(sin(real(i, 8)), i = 1, n * n)], [n, n])
    b = matmul(a, transpose(cshift(a, 3, 2)))
    print '(a, 2es22.13)', 'ok matmul', sum(b), norm2(eoshift(b, 2))
    print '(a, 3i6)', 'ok search', maxloc(b), size(pack(b, b > 1))
  end subroutine

  subroutine formats()
    character(200) :: text
    integer :: counts(3), status
    complex :: z
    real(16) :: wide
    namelist /settings/ counts, z
    text = '&settings counts = 2*7, 9, z = (1.5, -2) /'
    read (text, nml=settings)
    wide = acos(-1.0_16)
    print '(a, 3(i0, 1x), 2f6.2, f36.32, z8)', 'ok formats ', counts, z, wide, 48879
    read (text, '(i5)', iostat=status, iomsg=text) counts(1)
    print '(a, i0, 1x, a)', 'ok bad read ', status, trim(text)
  end subroutine

  integer function element(numbers, i)
    integer, intent(in) :: numbers(:), i
    element = numbers(i)
  end function

  integer function quotient(a, b)
    integer, intent(in) :: a, b
    quotient = a / b
  end function

  subroutine save_maps()
    character(1000) :: line
    integer :: maps, saved, status
    call get_environment_variable('MAPS', line)
    open (newunit=saved, file=line, position='append')
    open (newunit=maps, file='/proc/self/maps', action='read')
    do
      read (maps, '(a)', iostat=status) line
      if (status /= 0) exit
      write (saved, '(a)') trim(line)
    end do
    close (saved)
  end subroutine
end program
